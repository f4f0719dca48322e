// The stock operators that AMD's fused operators can stand for, whatever kernels a library has.
#pragma once

#include "partitioner/device.h"
#include "targets/ryzenai/generation.h"

namespace npuc::ryzenai {

// Why the node cannot become part of a fused operator, if it cannot.
Refusal RefuseStockNode(const Node& node, const Generation& generation);

}  // namespace npuc::ryzenai
