#pragma once

#include <map>

#include "ir/graph.h"

namespace npuc {

// The outputs of fused operators that must hold real fp16 in a hybrid bundle, each with the reason.
// All others can pass bf16 bits from one fused operator to the next.
//
// An edge is real if anything but a fused operator reads it. The kernels convert only certain sets
// of slots, so one real edge can force its neighbours, and those theirs.
std::map<const Value*, std::string> FindRealEdges(const Graph& graph);

}  // namespace npuc
