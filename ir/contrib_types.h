// Type rules for ONNX Runtime's own operators, for which ONNX has no schemas.
#pragma once

#include "ir/graph.h"

namespace npuc {

// The types of the node's outputs, as far as they are known; none for an operator with no rule.
// Operands that are missing or contradict the attributes are an error, so that passes need not
// check them again.
StatusOr<std::vector<Type>> InferContribTypes(const Node& node);

}  // namespace npuc
