#pragma once

#include "ir/graph.h"

namespace npuc::openvino {

// Fails unless the IR has the inputs, the output and the states that the NPU plugin insists on.
// Each fault that this finds would pass on the CPU plugin.
Status CheckInterface(const Graph& ir);

}  // namespace npuc::openvino
