#include "exec/predictor.h"

#include <algorithm>

#include "exec/generation.h"
#include "exec/logits.h"
#include "ir/extract.h"
#include "ir/onnx/writer.h"
#include "weights/file_writer.h"

namespace npuc {
namespace {

class DecoderPredictor final : public Predictor {
 public:
  DecoderPredictor(Model model, StatefulSession session, std::vector<State> empty)
      : Predictor(empty.empty() ? SIZE_MAX : kPromptChunk),
        model_(std::move(model)),
        session_(std::move(session)),
        empty_(std::move(empty)) {}

 private:
  // A model with no cache has to see all tokens each time.
  StatusOr<int64_t> Restart(int64_t /*length*/) override {
    ABSL_RETURN_IF_ERROR(session_.Restart(empty_));
    return empty_.empty() ? 0 : INT64_MAX;
  }

  StatusOr<Array> Append(int64_t past, std::span<const int64_t> tokens) override {
    ABSL_ASSIGN_OR_RETURN(const Arrays feeds, FeedsOf(*model_.graph, past, tokens));
    ABSL_ASSIGN_OR_RETURN(Arrays results, session_.Run(feeds));
    return std::move(results["logits"]);
  }

  Model model_;
  StatefulSession session_;
  std::vector<State> empty_;
};

}  // namespace

// The model goes by way of files, which ONNX Runtime maps, since a model in memory ends at 2 GB.
StatusOr<StatefulSession> StatefulSession::Open(const Model& model, const SessionSetup& setup) {
  ABSL_ASSIGN_OR_RETURN(const auto folder, TempFolder::Create());
  FileLayout data("weights");
  ABSL_ASSIGN_OR_RETURN(std::string bytes, SerializeOnnx(model, data));
  const std::array files = {FileLayout::OfBytes("model.onnx", std::move(bytes)), std::move(data)};
  ABSL_RETURN_IF_ERROR(WriteFiles(folder->path(), files, setup.threads).status());
  ABSL_ASSIGN_OR_RETURN(Session session, Session::Open(folder->path() / files[0].path(), setup));
  return StatefulSession(std::move(session));
}

Status StatefulSession::Restart(std::vector<State> states) {
  states_ = std::move(states);
  for (const State& state : states_) {
    ABSL_ASSIGN_OR_RETURN(pasts_[state.past], Array::Read(state.first));
  }
  return OkStatus();
}

StatusOr<Arrays> StatefulSession::Run(const Arrays& feeds) {
  Feeds all;
  for (const Arrays* arrays : {&feeds, &std::as_const(pasts_)}) {
    for (const auto& [name, array] : *arrays) all[name] = &array;
  }
  ABSL_ASSIGN_OR_RETURN(Arrays results, session_.Run(all));
  for (const State& state : states_) pasts_[state.past] = std::move(results[state.present]);
  return results;
}

StatusOr<std::vector<float>> Predictor::Next(std::span<const int64_t> tokens) {
  const bool extends = tokens.size() > cached_.size() && std::ssize(tokens) <= room_ &&
                       std::ranges::equal(cached_, tokens.first(cached_.size()));
  if (!extends) {
    cached_.clear();
    ABSL_ASSIGN_OR_RETURN(room_, Restart(std::ssize(tokens)));
  }
  Array logits;
  while (cached_.size() < tokens.size()) {
    const std::span rest = tokens.subspan(cached_.size());
    const std::span chunk = rest.first(std::min(chunk_, rest.size()));
    ABSL_ASSIGN_OR_RETURN(logits, Append(std::ssize(cached_), chunk));
    cached_.insert(cached_.end(), chunk.begin(), chunk.end());
  }
  const std::vector<float> rows = logits.Floats();
  if (rows.empty()) return BadInput("the model gives no logits");
  return std::vector(rows.end() - static_cast<ptrdiff_t>(logits.width()), rows.end());
}

StatusOr<std::unique_ptr<Predictor>> StartDecoder(const Model& model, int64_t max_seq_len,
                                                  const SessionSetup& setup) {
  if (!MapsTokensToLogits(*model.graph))
    return BadInput("the model does not go from input_ids to logits");
  Model fitted = Clone(model);
  FitRotaryTables(*fitted.graph, max_seq_len);
  ABSL_ASSIGN_OR_RETURN(Steps steps, StepsOf(*fitted.graph, {}));
  ABSL_ASSIGN_OR_RETURN(StatefulSession session, StatefulSession::Open(fitted, setup));
  return std::make_unique<DecoderPredictor>(std::move(fitted), std::move(session),
                                            std::move(steps.states));
}

}  // namespace npuc
