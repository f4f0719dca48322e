// Runs an operator with large weights a band of them at a time: a matmul some columns at a time,
// and a lookup on just the rows that it reads. Each band is a model of its own, in which the same
// stock operators read slices of their constants.

#pragma once

#include "exec/array.h"
#include "ir/graph.h"

namespace npuc {

// The node's only operand that varies, or null if the node cannot run in bands.
Value* BandedInput(const Model& model, const Node& node);

// The node's result for each of `inputs`, which are values of its BandedInput(). Every weight is
// read once, however many inputs there are.
StatusOr<std::vector<Array>> RunInBands(const Model& model, const Node& node,
                                        std::span<const Array* const> inputs, int threads);

}  // namespace npuc
