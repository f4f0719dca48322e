#pragma once

#include <map>

#include "ir/graph.h"

namespace npuc::ryzenai {

// The outputs of fused operators that must hold real fp16 in a hybrid bundle, each with the reason.
// Every other edge can pass bf16 bits from one fused operator to the next.
//
// An edge is real if anything but a fused operator reads it. The kernels convert only certain sets
// of slots, so a real edge can force its neighbours to be real, and so on transitively.
std::map<const Value*, std::string> FindRealEdges(const Graph& graph);

}  // namespace npuc::ryzenai
