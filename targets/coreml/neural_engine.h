// What is known of the Neural Engine's limits. Apple documents none of this, and Core ML decides
// anew on each device; docs/4-reference/coreml.md has the sources.
#pragma once

#include "ir/graph.h"
#include "partitioner/accounting.h"
#include "partitioner/device.h"

namespace npuc::coreml {

inline constexpr int64_t kLongestAxis = 16384;
inline constexpr uint64_t kLargestFileOnIphone = 1'000'000'000;

// The options of a build that this target's passes read.
struct NeuralEngine final : DeviceSupport {
  // The bits of a palette index. With 0, quantized blocks stay as they are, and floats become fp16.
  int palette_bits = 0;
  int head_bits = 0;
  // Whether the embedding table is stored in int8, with a scale for each token.
  bool rounds_table = false;
  // The output channels that share a palette. 0 gives each matrix a single palette.
  int64_t palette_group = 0;
};

inline const NeuralEngine& EngineOf(const DeviceSupport& device) {
  return dynamic_cast<const NeuralEngine&>(device);
}

// Why a MIL operator is known to run elsewhere. Empty if nothing known speaks against it.
std::string WhyItLeaves(const Node& node);

inline Device LikelyDevice(const Node& node) {
  return WhyItLeaves(node).empty() ? Device::kNpu : Device::kCpu;
}

// A norm has one rsqrt.
Work WorkOfMil(const Node& node);

// The function's longest axis, as a sentence, if it is over the limit.
std::optional<std::string> ExceededAxis(const Graph& graph);

}  // namespace npuc::coreml
