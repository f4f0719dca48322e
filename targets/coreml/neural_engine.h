// What is known of the Neural Engine's limits. Apple documents none of this, and Core ML decides
// anew on each device; docs/2-devices/coreml.md has the sources.
#pragma once

#include "ir/graph.h"
#include "partitioner/accounting.h"

namespace npuc::coreml {

inline constexpr int64_t kLongestAxis = 16384;
inline constexpr uint64_t kLargestFileOnIphone = 1'000'000'000;

// Why a MIL operator is known to run elsewhere. Empty if nothing known speaks against it.
std::string WhyItLeaves(const Node& node);

inline Device LikelyDevice(const Node& node) {
  return WhyItLeaves(node).empty() ? Device::kNpu : Device::kCpu;
}

// The share of a lowered graph that nothing known keeps from the Neural Engine.
Offload LikelyOffload(const Graph& graph, const Layers& layers);

// The function's longest axis, as a sentence, if it is over the limit.
std::optional<std::string> ExceededAxis(const Graph& graph);

}  // namespace npuc::coreml
