#include "partitioner/placement.h"

namespace npuc {

Device DeviceOf(const Node& node) { return IsTargetOp(node.op()) ? Device::kNpu : Device::kCpu; }

std::string CpuReason(const Node& node, const DeviceSupport& device) {
  if (node.origin.source_nodes.empty()) return "it converts between the CPU's and the NPU's types";
  if (Refusal refusal = device.Refuse(node)) return *std::move(refusal);
  if (!node.origin.declined.empty()) return node.origin.declined;
  if (!node.bodies().empty()) return "the NPU has no control flow";
  if (node.Is({"", "Constant"})) return "it is a constant";
  const DType result = node.output() ? node.output()->type.dtype : DType::kUnknown;
  if (result == DType::kInt64 || result == DType::kInt32 || result == DType::kBool) {
    return "it computes lengths, shapes or masks, and the NPU only computes activations";
  }
  if (node.op_type.starts_with("Gather")) return "it is a table lookup, which the NPU cannot do";
  return device.WhyNotFused(node);
}

}  // namespace npuc
