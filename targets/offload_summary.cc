#include "targets/offload_summary.h"

#include <absl/strings/str_format.h>

#include <cmath>

#include "support/text.h"

namespace npuc {

std::vector<std::string> OffloadHeadline(const Report& report) {
  const Offload& offload = report.offload;
  // Rounded down, so that 100% means all.
  const double percent = std::floor(offload.matmul_weight_percent * 10) / 10;
  return {
      absl::StrFormat(
          "offloaded %d/%d layers' matmuls (%.1f%% by size), attention in %d of %s, and %d of %s",
          offload.layers, offload.total_layers, percent, offload.attention_layers,
          Plural(offload.total_attention_layers, "layer"), offload.norms,
          Plural(offload.total_norms, "norm")),
      StrCat("a token crosses between CPU and NPU ", Plural(offload.crossings, "time"), " (",
             Plural(report.npu_partitions, "NPU partition"), ", ",
             Plural(report.cpu_partitions, "CPU partition"), ")")};
}

Status NothingOffloaded(const Graph& graph, const Report& report) {
  std::set<std::string_view> matmuls;
  for (const Node* node : graph.nodes()) {
    if (MatMulWeightCount(*node) > 0) matmuls.insert(node->name);
  }
  std::map<std::string, int> reasons;
  for (const Report::CpuNode& node : report.cpu_nodes) {
    if (matmuls.contains(node.node)) ++reasons[node.reason];
  }
  std::string message = "nothing could be offloaded to the NPU";
  if (reasons.empty()) message += ": the model has no matmul with constant weights";
  std::string_view separator = ": ";
  for (const auto& [reason, count] : reasons)
    absl::StrAppend(&message, std::exchange(separator, "; "), count, " x matmul: ", reason);
  return CheckFailed(message);
}

}  // namespace npuc
