// The operators that --activations uint16 computes on integers: the layers' 4-bit matmuls, and all
// that lies between those of an MLP. Norms, sums, rotation and attention stay in floats.
#pragma once

#include "ir/graph.h"

namespace npuc::qnn {

// Whether the node is a 4-bit matmul that the HTP takes.
bool IsInt4ForHtp(const Node& node);

// The activation and the product that give the matmul's input, if they read only matmuls' results.
// Otherwise, or with no activation, none. The graph has no pairs.
std::vector<Node*> MlpBefore(const Node& matmul);

// For so many tokens, and of all lengths that were tried only for these, the compiler may get an
// integer matmul wrong from the third token on.
inline constexpr int64_t kMiscomputedLength = 16;

}  // namespace npuc::qnn
