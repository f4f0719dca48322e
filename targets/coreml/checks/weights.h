#pragma once

#include "ir/graph.h"

namespace npuc::coreml {

// Compares the matrices of linear operators, side by side, with the source's K x N floats. Fails
// the check at the first weight that is neither the source's in fp16, nor the nearest entry of its
// palette.
Status CheckWeights(std::span<const Node* const> linears, const Tensor& source, int threads);

}  // namespace npuc::coreml
