#include "partitioner/device.h"

#include "support/regex.h"

namespace npuc {

StatusOr<std::set<std::string>> FindPinned(const Graph& graph,
                                           std::span<const std::string> patterns,
                                           std::vector<std::string>& warnings) {
  std::set<std::string> pinned;
  for (const std::string& pattern : patterns) {
    const std::string option = StrCat("--cpu-nodes '", pattern, "'");
    ABSL_ASSIGN_OR_RETURN(const Regex regex,
                          Within(Regex::Compile(pattern), option, " is not a regular expression"));
    bool matched = false;
    for (const Node* node : graph.nodes()) {
      ABSL_ASSIGN_OR_RETURN(const bool is_found, Within(regex.IsFoundIn(node->name), option));
      if (is_found) pinned.insert(node->name);
      matched |= is_found;
    }
    if (!matched) warnings.push_back(option + " matches no node");
  }
  return pinned;
}

Refusal DeviceSupport::Refuse(const Node& node) const {
  if (const std::optional<int> count = steering_.npu_layers) {
    const int layer = node.origin.layer;
    if (layers_.IsHead(layer) ? *count <= layers_.repeated : layer < layers_.repeated - *count) {
      return StrCat("its layer is left out by --npu-layers ", *count);
    }
  }
  for (const std::string& name : node.origin.source_nodes) {
    if (steering_.pinned.contains(name)) return "it is pinned by --cpu-nodes";
  }
  return RefuseOperator(node);
}

std::string DeviceSupport::WhyNotFused(const Node& node) const {
  return StrCat("the NPU has no ", node.op_type, " of its own, and no fusion includes this one");
}

Refusal RefuseUnlessInt4(const op::MatMulNBits& matmul) {
  const Projection w = matmul.projection();
  if (w.bits() != 4) return StrCat("its weights have ", w.bits(), " bits; the NPU takes 4");
  if (matmul.group_index()) return "it has a g_idx, and the NPU cannot reorder rows";
  if (w.zero_points() && w.zero_points()->type.dtype != DType::kUint8) {
    return "its zero points are floats; the NPU takes 4-bit ones";
  }
  return std::nullopt;
}

}  // namespace npuc
