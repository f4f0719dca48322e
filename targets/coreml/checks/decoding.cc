#include "targets/coreml/checks/decoding.h"

#include <algorithm>
#include <ranges>

#include "ir/builder.h"
#include "targets/coreml/checks/host.h"
#include "targets/coreml/checks/to_onnx.h"
#include "targets/coreml/mil/decode_step.h"
#include "targets/coreml/stateful/names.h"

namespace npuc::coreml {
namespace {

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

// The calls that take `tokens` from `position` on, `each` at a time. The last is padded.
Trace CallsFor(const Packages& packages, std::span<const int64_t> tokens, int64_t position,
               int64_t each) {
  Trace calls;
  for (int64_t first = 0; first < std::ssize(tokens); first += each) {
    Ints ids(each);
    std::ranges::copy(tokens | std::views::drop(first) | std::views::take(each), ids.begin());
    calls.push_back(FeedsAt(packages, position + first, each));
    calls.back()[stateful::kTokens] = Array::OfInts(DType::kInt32, {1, each}, ids);
  }
  return calls;
}

// A slot of the state, from its first positions and zeros.
Tensor Padded(const Array& filled, const Ints& dims) {
  const Tensor given = Tensor::FromBytes(filled.dtype, filled.dims, filled.bytes);
  const int64_t each = filled.dims[2] * dims[3];
  std::vector<Tensor> parts;
  for (int64_t head = 0; head < dims[1]; ++head) {
    parts.push_back(given.Slice(head * each, each));
    parts.push_back(Tensor::Filled(filled.dtype, {dims[2] * dims[3] - each}, 0));
  }
  return Tensor::Concat(dims, parts);
}

class PackageRun {
 public:
  PackageRun(const Packages& packages, const CompareOptions& options)
      : packages_(packages), options_(options.ForBundle()) {
    options_.keeps_states = false;
  }

  // Takes the calls through the functions, after which the caches are filled up to `end`.
  Status Run(std::span<const Model* const> functions, Trace calls, int64_t end) {
    ABSL_ASSIGN_OR_RETURN(Emulation emulation,
                          ToOnnx(functions, packages_.vocabulary, /*rounds=*/true));
    Steps steps{std::move(calls)};
    ABSL_ASSIGN_OR_RETURN(steps.states, ZeroStates(*emulation.model.graph));
    if (!caches_.empty() && caches_.size() != steps.states.size())
      return CheckFailed("the two functions of a chunk have different layers");

    std::vector<Observer> observers;
    for (const State& state : StatesOf(*emulation.model.graph)) {
      Array& cache = caches_[{state.kind, state.layer}];
      Tensor& first = steps.states[observers.size()].first;
      if (!cache.bytes.empty()) first = Padded(cache, first.dims());
      GraphBuilder builder(emulation.model, state.present->producer()->next(),
                           state.present->name());
      const Value* filled =
          builder.Add("Slice", {state.present, builder.Integers({0}), builder.Integers({end}),
                                builder.Integers({packages_.is_stateful() ? 2 : 3})});
      observers.push_back({{filled->name()}, [&cache](const Trace& seen) {
                             cache = seen.back().begin()->second;
                             return OkStatus();
                           }});
    }
    RunOptions options = options_;
    options.observers = observers;
    ABSL_ASSIGN_OR_RETURN(decoding_.steps, RunSteps(emulation.model, steps, options));
    for (Arrays& step : decoding_.steps) NotePeaks(emulation, step[kPeaks].Floats(), decoding_);
    return OkStatus();
  }

  StatusOr<Decoding> Finish(int64_t end) && {
    for (auto& [key, cache] : caches_) {
      const Array taken = std::move(cache);
      const std::vector<float> part =
          packages_.is_stateful() ? ByChannel(taken, end) : taken.Floats();
      std::vector<float>& all = decoding_.caches[key.first == StateKind::kKeys ? 0 : 1];
      all.insert(all.end(), part.begin(), part.end());
    }
    for (Arrays& step : decoding_.steps) {
      if (std::ranges::any_of(step[kPaddingLogits].Floats(),
                              [](float logit) { return !(logit <= mil::kMasked); }))
        return CheckFailed("the head's padding has logits that a sampler could pick");
    }
    return std::move(decoding_);
  }

 private:
  const Packages& packages_;
  RunOptions options_;
  // By their kind and their layer, as far as they are filled.
  std::map<std::pair<StateKind, int>, Array> caches_;
  Decoding decoding_;
};

}  // namespace

std::vector<float> ByChannel(const Array& cache, int64_t positions) {
  const std::vector<float> given = cache.Floats();
  const int64_t capacity = cache.dims[2];
  const int64_t size = cache.dims[3];
  std::vector<float> moved(cache.dims[1] * size * positions);
  for (int64_t i = 0; i < std::ssize(given); ++i) {
    if (const int64_t position = i / size % capacity; position < positions)
      moved[(i / size / capacity * size + i % size) * positions + position] = given[i];
  }
  return moved;
}

StatusOr<Decoding> Decode(const Packages& packages, std::vector<Array> rows,
                          const CompareOptions& options) {
  Trace calls;
  for (Array& row : rows) calls.push_back(FeedsAt(packages, std::ssize(calls), std::move(row)));
  PackageRun run(packages, options);
  ABSL_RETURN_IF_ERROR(
      run.Run(Chained(nullptr, packages.programs), std::move(calls), std::ssize(rows)));
  return std::move(run).Finish(std::ssize(rows));
}

StatusOr<Decoding> PrefillAndDecode(const Packages& packages, const Prompt& prompt,
                                    const CompareOptions& options) {
  const std::span tokens(prompt.tokens);
  const auto prefill = static_cast<int64_t>(prompt.prefill);
  const int64_t padded = RoundUp(prefill, packages.prefill_length);
  if (padded > packages.cache_length)
    return CheckFailed(
        "its cache is no multiple of its prefill length, so a prefill writes past it");

  PackageRun run(packages, options);
  ABSL_RETURN_IF_ERROR(
      run.Run(Chained(&packages.lookups[1], packages.prefills),
              CallsFor(packages, tokens.first(prefill), 0, packages.prefill_length), padded));
  ABSL_RETURN_IF_ERROR(run.Run(Chained(&packages.lookups.front(), packages.programs),
                               CallsFor(packages, tokens.subspan(prefill - 1), prefill - 1, 1),
                               std::ssize(tokens)));
  return std::move(run).Finish(std::ssize(tokens));
}

}  // namespace npuc::coreml
