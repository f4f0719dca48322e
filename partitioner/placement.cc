#include "partitioner/placement.h"

#include "ir/ryzenai_ops.h"

namespace npuc {

Device DeviceOf(const Node& node) {
  return node.domain == ryzenai::kDomain ? Device::kNpu : Device::kCpu;
}

std::string CpuReason(const Node& node, const NpuSupport& support) {
  if (node.origin.source_nodes.empty()) return "it converts between the CPU's and the NPU's types";
  if (Refusal refusal = support.Refuse(node)) return *std::move(refusal);
  if (!node.origin.declined.empty()) return node.origin.declined;
  if (!node.bodies().empty()) return "the NPU has no control flow";
  if (node.Is({"", "Constant"})) return "it is a constant";
  const DType result = node.output() ? node.output()->type.dtype : DType::kUnknown;
  if (result == DType::kInt64 || result == DType::kInt32 || result == DType::kBool) {
    return "it computes lengths, shapes or masks, and the NPU only computes activations";
  }
  if (node.op_type.starts_with("Gather")) return "it is a table lookup, which the NPU cannot do";
  if (support.steering().only_matmuls) return "the strategy puts only the matmuls on the NPU";
  if (node.Is(op::Gqa::kInfo.name)) {
    return "the NPU runs attention only together with a 4-bit output projection that follows it";
  }
  return StrCat("the NPU has no ", node.op_type, " of its own, and no fusion includes this one");
}

}  // namespace npuc
