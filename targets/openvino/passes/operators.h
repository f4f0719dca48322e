#pragma once

#include "targets/openvino/ir/ops.h"

namespace npuc::openvino {

// The layers that compute the results of a node with neither a matrix nor a state. `x` holds the
// node's operands, with every float in fp32. An error says what the IR lacks.
StatusOr<std::vector<Value*>> LowerOperator(const Node& node, std::vector<Value*> x, Ops& ops);

}  // namespace npuc::openvino
