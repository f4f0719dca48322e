#include "targets/coreml/checks/host.h"

#include <numeric>
#include <ranges>

#include "targets/coreml/mil/decode_step.h"
#include "targets/coreml/mil/ops.h"
#include "targets/coreml/stateful/names.h"
#include "validate/decoder_graph.h"
#include "weights/matrix_views.h"

namespace npuc::coreml {
namespace {

class Host final : public Predictor {
 public:
  explicit Host(const Packages& packages) : Predictor(1), packages_(packages) {}

  Status Load(const Model& program, int threads) {
    ABSL_ASSIGN_OR_RETURN(const Emulation emulation, ToOnnx(program));
    Graph& graph = *emulation.model.graph;
    std::vector<Value*> outputs = graph.outputs();
    std::erase_if(outputs, [](const Value* output) { return output->name() == kPeaks; });
    graph.SetOutputs(outputs);
    graph.EraseUnread(graph.nodes());
    ABSL_ASSIGN_OR_RETURN(StatefulSession session,
                          StatefulSession::Open(emulation.model, {.threads = threads}));
    stages_.push_back({std::move(session), EmptyCaches(emulation)});
    return OkStatus();
  }

 private:
  struct Stage {
    StatefulSession session;
    std::vector<State> empty;
  };

  StatusOr<int64_t> Restart(int64_t /*length*/) override {
    for (Stage& stage : stages_) ABSL_RETURN_IF_ERROR(stage.session.Restart(stage.empty));
    return packages_.cache_length;
  }

  StatusOr<Array> Append(int64_t past, std::span<const int64_t> tokens) override {
    ABSL_ASSIGN_OR_RETURN(Array rows, EmbeddingOf(packages_, tokens[0]));
    Arrays results;
    for (Stage& stage : stages_) {
      ABSL_ASSIGN_OR_RETURN(results, stage.session.Run(FeedsFor(packages_, past, rows)));
      rows = TakeRows(packages_, results);
    }
    return TakeLogits(packages_, results);
  }

  const Packages& packages_;
  std::vector<Stage> stages_;
};

}  // namespace

StatusOr<Array> EmbeddingOf(const Packages& packages, int64_t token) {
  const std::optional<Tensor>& table = packages.embeddings;
  if (!table || token < 0 || token >= table->dims()[0])
    return BadInput("the bundle has no embedding for the token ", token);
  ABSL_ASSIGN_OR_RETURN(const Array row, Array::Read(Rows(*table, token, 1)));
  return row.RoundedTo(DType::kFloat32);
}

Arrays FeedsFor(const Packages& packages, int64_t position, Array rows) {
  const int64_t length = packages.cache_length;
  const auto tokens = static_cast<int64_t>(rows.bytes.size() / sizeof(float)) / packages.width;
  Ints positions(tokens);
  std::iota(positions.begin(), positions.end(), position);
  std::vector<float> mask(tokens * length, mil::kMasked);
  for (int64_t row = 0; row < tokens; ++row)
    std::fill_n(&mask[row * length], positions[row] + 1, 0);
  const Array first = Array::OfInts(DType::kInt32, {1}, {&position, 1});
  if (packages.is_stateful()) {
    rows.dims = {1, tokens, packages.width};
    return {{stateful::kRows, std::move(rows)},
            {stateful::kPositionIds, Array::OfInts(DType::kInt32, {tokens}, positions)},
            {stateful::kCausalMask, Array::OfFloats(DType::kFloat32, {1, 1, tokens, length}, mask)},
            {stateful::kFirstPosition, first}};
  }
  std::vector<float> update(length);
  update[position] = 1;
  rows.dims = {1, packages.width, 1, 1};
  return {{mil::kEmbeddings, std::move(rows)},
          {mil::kPosition, first},
          {mil::kPaddingMask, Array::OfFloats(DType::kFloat32, {1, length}, mask)},
          {mil::kUpdateMask, Array::OfFloats(DType::kFloat32, {1, length}, update)}};
}

std::vector<State> EmptyCaches(const Emulation& emulation) {
  const ValueMap values = ValuesByName(*emulation.model.graph);
  std::vector<State> states;
  for (const auto& [past, present] : std::views::join(emulation.caches))
    states.push_back(
        {past, present, Tensor::Filled(DType::kFloat32, mil::DimsOf(values.at(past)), 0)});
  return states;
}

Array TakeRows(const Packages& packages, Arrays& results) {
  return std::move(results[packages.is_stateful() ? stateful::kNewRows : mil::kHiddenStates]);
}

StatusOr<Array> TakeLogits(const Packages& packages, Arrays& results) {
  if (!packages.is_stateful()) return std::move(results[mil::kLogits]);
  std::vector<Array> parts;
  while (auto part = results.extract(stateful::LogitsName(parts.size())))
    parts.push_back(std::move(part.mapped()));
  const std::vector<float> logits = JoinColumns(parts).Floats();
  if (std::ranges::any_of(logits | std::views::drop(packages.vocabulary),
                          [](float logit) { return !(logit <= mil::kMasked); }))
    return CheckFailed("the head's padding has logits that a sampler could pick");
  return Array::OfFloats(DType::kFloat32, {1, 1, packages.vocabulary},
                         std::span(logits).first(packages.vocabulary));
}

StatusOr<std::unique_ptr<Predictor>> StartPackages(const Packages& packages, int threads) {
  auto host = std::make_unique<Host>(packages);
  for (const Model& program : packages.programs) ABSL_RETURN_IF_ERROR(host->Load(program, threads));
  return host;
}

}  // namespace npuc::coreml
