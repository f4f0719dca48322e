#include "targets/coreml/checks/decoding.h"

#include <algorithm>
#include <ranges>

#include "exec/logits.h"
#include "ir/builder.h"
#include "targets/coreml/checks/host.h"
#include "targets/coreml/mil/decode_step.h"
#include "targets/coreml/stateful/names.h"
#include "validate/decoder_graph.h"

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

// Calls that follow each other, with the hidden states that each takes.
struct Calls {
  int64_t first_position = 0;
  int64_t tokens_each = 1;
  std::vector<Array> rows;

  int64_t end() const { return first_position + tokens_each * std::ssize(rows); }
};

Trace FeedsOf(const Packages& packages, const Calls& calls) {
  Trace feeds;
  for (int64_t i = 0; i < std::ssize(calls.rows); ++i)
    feeds.push_back(
        FeedsFor(packages, calls.first_position + i * calls.tokens_each, calls.rows[i]));
  return feeds;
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

class Runner {
 public:
  Runner(const Packages& packages, const CompareOptions& options)
      : packages_(packages), options_(options.ForBundle()) {
    options_.keeps_states = false;
  }

  Status LookUp(const Model& lookup, std::span<const int64_t> tokens, Calls& calls) const {
    Steps steps;
    for (size_t first = 0; first < tokens.size(); first += calls.tokens_each) {
      Ints ids(calls.tokens_each);
      std::ranges::copy(tokens | std::views::drop(first) | std::views::take(ids.size()),
                        ids.begin());
      steps.feeds.push_back(
          {{stateful::kTokens, Array::OfInts(DType::kInt32, {1, calls.tokens_each}, ids)}});
    }
    ABSL_ASSIGN_OR_RETURN(const Emulation emulation, ToOnnx(lookup));
    ABSL_ASSIGN_OR_RETURN(Trace trace, RunSteps(emulation.model, steps, options_));
    for (Arrays& results : trace) calls.rows.push_back(std::move(results[stateful::kRows]));
    return OkStatus();
  }

  // Takes the decode calls through all packages, each after that package's `prefill` calls.
  StatusOr<Decoding> Run(Calls decode, Calls prefill = {}) && {
    for (size_t index = 0; index < packages_.programs.size(); ++index) {
      std::vector<Array> caches;
      if (index < packages_.prefills.size()) {
        ABSL_ASSIGN_OR_RETURN(Trace trace, RunCalls(packages_.prefills[index], prefill, caches));
        PassOn(trace, prefill);
      }
      ABSL_ASSIGN_OR_RETURN(decoding_.steps, RunCalls(packages_.programs[index], decode, caches));
      for (size_t i = 0; i < caches.size(); ++i) {
        const std::vector<float> part =
            packages_.is_stateful() ? ByChannel(caches[i], decode.end()) : caches[i].Floats();
        std::vector<float>& all = decoding_.caches[2 * i < caches.size() ? 0 : 1];
        all.insert(all.end(), part.begin(), part.end());
      }
      if (index + 1 < packages_.programs.size()) PassOn(decoding_.steps, decode);
    }
    for (Arrays& step : decoding_.steps) {
      ABSL_ASSIGN_OR_RETURN(Array logits, TakeLogits(packages_, step));
      step = {{mil::kLogits, std::move(logits)}, {mil::kHiddenStates, step[mil::kHiddenStates]}};
    }
    return std::move(decoding_);
  }

 private:
  void PassOn(Trace& trace, Calls& calls) const {
    for (size_t i = 0; i < trace.size(); ++i) calls.rows[i] = TakeRows(packages_, trace[i]);
  }

  // `caches` has the function's keys and then its values, as far as they are filled: before the
  // calls, if at all, and afterwards.
  StatusOr<Trace> RunCalls(const Model& function, const Calls& calls, std::vector<Array>& caches) {
    ABSL_ASSIGN_OR_RETURN(Emulation emulation, ToOnnx(function));
    Steps steps{FeedsOf(packages_, calls), EmptyCaches(emulation)};
    if (!caches.empty() && caches.size() != steps.states.size())
      return CheckFailed("the two functions of a chunk have different layers");
    for (size_t i = 0; i < caches.size(); ++i)
      steps.states[i].first = Padded(caches[i], steps.states[i].first.dims());

    caches.resize(steps.states.size());
    const ValueMap values = ValuesByName(*emulation.model.graph);
    std::vector<Observer> observers;
    for (size_t i = 0; i < caches.size(); ++i) {
      Value* cache = values.at(steps.states[i].present);
      GraphBuilder builder(emulation.model, cache->producer()->next(), cache->name());
      const Value* filled =
          builder.Add("Slice", {cache, builder.Integers({0}), builder.Integers({calls.end()}),
                                builder.Integers({packages_.is_stateful() ? 2 : 3})});
      observers.push_back({{filled->name()}, [&caches, i](const Trace& seen) {
                             caches[i] = seen.back().begin()->second;
                             return OkStatus();
                           }});
    }
    RunOptions options = options_;
    options.observers = observers;
    ABSL_ASSIGN_OR_RETURN(Trace trace, RunSteps(emulation.model, steps, options));
    for (Arrays& step : trace) NotePeaks(emulation, step[kPeaks].Floats(), decoding_);
    return trace;
  }

  const Packages& packages_;
  RunOptions options_;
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
  return Runner(packages, options).Run({.rows = std::move(rows)});
}

StatusOr<Decoding> PrefillAndDecode(const Packages& packages, const Prompt& prompt,
                                    const CompareOptions& options) {
  Runner runner(packages, options);
  const std::span tokens(prompt.tokens);
  Calls prefill{.tokens_each = packages.prefill_length};
  Calls decode{.first_position = static_cast<int64_t>(prompt.prefill) - 1};
  ABSL_RETURN_IF_ERROR(runner.LookUp(packages.lookups[1], tokens.first(prompt.prefill), prefill));
  ABSL_RETURN_IF_ERROR(
      runner.LookUp(packages.lookups[0], tokens.subspan(prompt.prefill - 1), decode));
  if (prefill.end() > packages.cache_length)
    return CheckFailed(
        "its cache is no multiple of its prefill length, so a prefill writes past it");
  return std::move(runner).Run(std::move(decode), std::move(prefill));
}

StatusOr<Array> DecodeLogits(const Packages& packages, std::span<const int64_t> tokens,
                             int threads) {
  if (std::ssize(tokens) > packages.cache_length)
    return BadInput("its cache holds only ", packages.cache_length, " tokens");
  Calls calls;
  for (const int64_t token : tokens) {
    ABSL_ASSIGN_OR_RETURN(calls.rows.emplace_back(), EmbeddingOf(packages, token));
  }
  Trace trace;
  for (const Model& program : packages.programs) {
    for (size_t i = 0; i < trace.size(); ++i) calls.rows[i] = TakeRows(packages, trace[i]);
    ABSL_ASSIGN_OR_RETURN(const Emulation emulation, ToOnnx(program));
    ABSL_ASSIGN_OR_RETURN(
        trace, RunSteps(emulation.model, {FeedsOf(packages, calls), EmptyCaches(emulation)},
                        {.setup = {.threads = threads}, .keeps_states = false}));
  }
  for (Arrays& step : trace) {
    ABSL_ASSIGN_OR_RETURN(Array logits, TakeLogits(packages, step));
    step = {{mil::kLogits, std::move(logits)}};
  }
  return JoinSteps(std::move(trace), mil::kLogits);
}

}  // namespace npuc::coreml
