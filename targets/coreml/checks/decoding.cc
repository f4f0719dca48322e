#include "targets/coreml/checks/decoding.h"

#include <algorithm>
#include <ranges>

#include "exec/logits.h"
#include "ir/builder.h"
#include "targets/coreml/checks/to_onnx.h"
#include "targets/coreml/mil/decode_step.h"
#include "targets/coreml/mil/ops.h"
#include "validate/decoder_graph.h"
#include "weights/matrix_views.h"

namespace npuc::coreml {
namespace {

void SetPosition(int64_t position, int64_t length, Arrays& feeds) {
  std::vector<float> padding(length, mil::kMasked);
  std::fill_n(padding.begin(), position + 1, 0);
  std::vector<float> update(length);
  update[position] = 1;
  feeds[mil::kPosition] = Array::OfInts(DType::kInt32, {1}, {&position, 1});
  feeds[mil::kPaddingMask] = Array::OfFloats(DType::kFloat32, {1, length}, padding);
  feeds[mil::kUpdateMask] = Array::OfFloats(DType::kFloat32, {1, length}, update);
}

void NotePeaks(const Emulation& emulation, const std::vector<float>& peaks, Decoding& decoding) {
  for (size_t i = 0; i < peaks.size() && !decoding.overflowed(); ++i) {
    // The masked scores would hide every smaller value.
    const Node* node = emulation.watched[i];
    const bool is_masked = node->op_type == "select" ||
                           std::ranges::any_of(node->output()->uses(), [](const Use& use) {
                             return use.node->op_type == "softmax";
                           });
    if (peaks[i] <= (is_masked ? kLargestFp16 : decoding.peak)) continue;
    decoding.peak = peaks[i];
    decoding.peak_node = node;
  }
}

// Feeds a package the hidden states that the package before it gave in each step.
Steps StepsOf(const Emulation& emulation, Trace before, int64_t length) {
  Steps steps;
  for (int64_t position = 0; position < std::ssize(before); ++position) {
    Arrays& feeds = steps.feeds.emplace_back();
    feeds[mil::kEmbeddings] = std::move(before[position][mil::kHiddenStates]);
    SetPosition(position, length, feeds);
  }
  const ValueMap values = ValuesByName(*emulation.model.graph);
  for (const auto& [past, present] : std::views::join(emulation.caches)) {
    steps.states.push_back(
        {past, present, Tensor::Filled(DType::kFloat32, mil::DimsOf(values.at(past)), 0)});
  }
  return steps;
}

// Takes all tokens through one package.
Status Run(Emulation emulation, int64_t length, RunOptions options, Decoding& decoding) {
  const int64_t tokens = std::ssize(decoding.steps);
  const Steps steps = StepsOf(emulation, std::move(decoding.steps), length);

  // Of each cache, only the positions that the tokens fill are kept, as the last step leaves them.
  Graph& graph = *emulation.model.graph;
  const ValueMap values = ValuesByName(graph);
  std::array<std::vector<std::vector<float>>, 2> filled;
  std::vector<Observer> observers;
  for (const int half : {0, 1}) {
    for (const auto& [past, present] : emulation.caches[half]) {
      Value* cache = values.at(present);
      GraphBuilder builder(emulation.model, cache->producer()->next(), present);
      const std::string& name =
          builder
              .Add("Slice", {cache, builder.Integers({0}), builder.Integers({tokens}),
                             builder.Integers({3})})
              ->name();
      observers.push_back({{name}, [&, half, name, part = filled[half].size()](const Trace& seen) {
                             filled[half][part] = seen.back().at(name).Floats();
                             return OkStatus();
                           }});
      filled[half].emplace_back();
    }
  }
  options.observers = observers;
  options.keeps_states = false;
  ABSL_ASSIGN_OR_RETURN(decoding.steps, RunSteps(emulation.model, steps, options));

  for (Arrays& step : decoding.steps) NotePeaks(emulation, step[kPeaks].Floats(), decoding);
  for (const int half : {0, 1}) {
    for (const std::vector<float>& part : filled[half])
      decoding.caches[half].insert(decoding.caches[half].end(), part.begin(), part.end());
  }
  return OkStatus();
}

}  // namespace

StatusOr<Decoding> Decode(const Packages& packages, std::span<const Array> rows,
                          const CompareOptions& options) {
  Decoding decoding;
  for (const Array& row : rows) decoding.steps.push_back({{mil::kHiddenStates, row}});
  for (const Model& program : packages.programs) {
    ABSL_RETURN_IF_ERROR(
        Run(ToOnnx(program), packages.cache_length(), options.ForBundle(), decoding));
  }
  return decoding;
}

StatusOr<Array> DecodeLogits(const Packages& packages, std::span<const int64_t> tokens,
                             int threads) {
  if (std::ssize(tokens) > packages.cache_length())
    return BadInput("its cache holds only ", packages.cache_length(), " tokens");
  Trace trace;
  for (const int64_t token : tokens) {
    const std::optional<Tensor>& table = packages.embeddings;
    if (!table || token >= table->dims()[0])
      return BadInput("it has no embedding for the token ", token);
    ABSL_ASSIGN_OR_RETURN(Array row, Array::Read(Rows(*table, token, 1)));
    row.dims = {1, packages.width(), 1, 1};
    trace.push_back({{mil::kHiddenStates, row.RoundedTo(DType::kFloat32)}});
  }
  for (const Model& program : packages.programs) {
    const Emulation emulation = ToOnnx(program);
    const Steps steps = StepsOf(emulation, std::move(trace), packages.cache_length());
    ABSL_ASSIGN_OR_RETURN(trace, RunSteps(emulation.model, steps,
                                          {.setup = {.threads = threads}, .keeps_states = false}));
  }
  return JoinSteps(std::move(trace), mil::kLogits);
}

}  // namespace npuc::coreml
