// Trying a decoder's graph at one size, to learn what its masks, tables and reshapes do.
#pragma once

#include "ir/analysis/facts.h"

namespace npuc {

// One step of decoding.
struct Step {
  int64_t batch;
  int64_t length;
  // How many tokens the cache holds.
  int64_t past;

  int64_t total() const { return past + length; }
};

// Its sizes are primes that no model has as a dimension by chance, all at once.
inline constexpr Step kLayoutStep{3, 5, 2};

// The inputs' open dimensions follow from their rank: [sequence], [batch, sequence, ...] or, for a
// cache, [batch, heads, past, size]. An input that `spans_cache` is [batch, past + sequence].
std::unique_ptr<Facts> FactsAt(const Model& model, Step step,
                               std::function<bool(const Value&)> spans_cache);

// Only `padding` spans the cache, if it is given, and it is all ones but for the last `padded`
// tokens of the first sequence.
std::unique_ptr<Facts> FactsAt(const Model& model, Step step, const Value* padding = nullptr,
                               int64_t padded = 0);

// The step with the batch that the graph's inputs have, if they fix it.
Step FittedTo(const Graph& graph, Step step);

// The graph inputs whose elements, and not only shapes, the values are computed from. Declines if
// an operator on the way cannot be evaluated.
StatusOr<std::vector<Value*>> InputsReadBy(std::vector<Value*> values);

// The positions past, past + 1, ... for each sequence of a tensor of that type.
std::optional<Dense> PositionsAt(Step step, const Type& type);

}  // namespace npuc
