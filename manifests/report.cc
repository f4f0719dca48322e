#include "manifests/report.h"

#include <cmath>

#include "support/json.h"

namespace npuc {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(PassResult::Subpass, name, replaced)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Offload, layers, total_layers,
                                                  matmul_weight_percent)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Memory, npu_weight_bytes, npu_padding_bytes,
                                                  gpu_weight_bytes, cpu_weight_bytes,
                                                  kv_cache_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Report::CpuNode, node, op_type, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Report::Coverage, label, requested, matched, core,
                                                  missing)

// NOLINTNEXTLINE(readability-identifier-naming): the library looks for this name.
static void to_json(Json& json, const PassResult::Missed& missed) {
  json = {{"reason", missed.reason}, {"count", missed.nodes.size()}, {"nodes", missed.nodes}};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(PassResult, name, replaced, subpasses, missed,
                                                  notes)

static Json DescribeQuantization(const Report& report) {
  if (report.quantized.empty()) return nullptr;
  Json tensors = Json::array();
  for (const QuantizedWeights& each : report.quantized) {
    const std::optional<double> error = each.error();
    tensors.push_back({{"name", each.name},
                       {"node", each.node},
                       {"from", each.from},
                       {"k", each.k},
                       {"n", each.n},
                       {"relative_error", error ? Json(std::round(*error * 1e6) / 1e6) : Json()}});
  }
  return {{"lossy", true}, {"bits", 4}, {"block_size", report.block_size}, {"tensors", tensors}};
}

Census TakeCensus(const Graph& graph) {
  Census census;
  for (const Node* node : graph.nodes()) ++census[node->op_type];
  return census;
}

int Report::total_replaced() const {
  int total = 0;
  for (const PassResult& pass : passes) total += pass.replaced;
  return total;
}

Report::Coverage Report::total_coverage() const {
  Coverage total{.label = "total"};
  for (const Coverage& group : kernels) {
    total.requested += group.requested;
    total.matched += group.matched;
    total.core += group.core;
    total.missing += group.missing;
  }
  return total;
}

std::string ToJson(const Report& report) {
  return DumpJson({
      {"format_version", 1},
      {"target", report.target},
      {"passes", report.passes},
      {"total_replaced", report.total_replaced()},
      {"operators", {{"before", report.before}, {"after", report.after}}},
      {"offload", report.offload},
      {"memory", report.memory},
      {"max_seq_len", report.max_seq_len},
      {"partitions", {{"npu", report.npu_partitions}, {"cpu", report.cpu_partitions}}},
      {"cpu_nodes", report.cpu_nodes},
      {"txn", {{"groups", report.kernels}, {"total", report.total_coverage()}}},
      {"quantization", DescribeQuantization(report)},
      {"warnings", report.warnings},
  });
}

}  // namespace npuc
