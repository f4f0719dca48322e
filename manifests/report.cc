#include "manifests/report.h"

#include <cmath>

#include "ir/ops.h"
#include "manifests/manifest.h"
#include "support/json.h"
#include "support/paths.h"
#include "support/text.h"

namespace npuc {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PassResult::Subpass, name, replaced)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Offload, layers, total_layers,
                                                matmul_weight_percent, attention_layers,
                                                total_attention_layers, norms, total_norms,
                                                crossings)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Memory, npu_weight_bytes, npu_padding_bytes,
                                                gpu_weight_bytes, cpu_weight_bytes, kv_cache_bytes,
                                                fixed_state_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report::CpuNode, node, op_type, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report::Coverage, label, requested, matched, core, missing)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SketchNode, name, op_type, layer, device, inputs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DecoderSizes, layers, hidden, intermediate, heads, kv_heads,
                                   head_size, vocabulary, context)

// NOLINTBEGIN(readability-identifier-naming): the library looks for these names.
static void to_json(Json& json, const PassResult::Missed& missed) {
  json = {{"reason", missed.reason},
          {"count", missed.nodes.size()},
          {"nodes", missed.nodes},
          {"layers", missed.layers}};
}

static void from_json(const Json& json, PassResult::Missed& missed) {
  missed = {json.at("reason"), json.at("nodes"), json.value("layers", std::vector<int>())};
  if (missed.nodes.empty()) missed.nodes.emplace_back();
}
// NOLINTEND(readability-identifier-naming)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PassResult, name, replaced, subpasses, missed, notes)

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
    if (each.is_int8) tensors.back()["int8"] = true;
  }
  return {{"lossy", true},
          {"bits", report.bits},
          {"block_size", report.block_size},
          {"channel_wise", report.is_channel_wise},
          {"palette_group", report.palette_group},
          {"tensors", tensors}};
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

std::string DescribeRounding(const Report& report) {
  const size_t in_int8 = std::ranges::count_if(report.quantized, &QuantizedWeights::is_int8);
  if (in_int8 == report.quantized.size())
    return StrCat(Plural(in_int8, "weight tensor"), " to int8");
  return StrCat(Plural(report.quantized.size() - in_int8, "weight tensor"), " to ", report.bits,
                " bits, ",
                report.is_channel_wise  ? "with one scale for each channel"
                : report.block_size > 0 ? StrCat("in blocks of ", report.block_size)
                : report.palette_group > 0
                    ? StrCat("with a palette for each ", report.palette_group, " channels")
                    : "with one palette each",
                in_int8 > 0 ? StrCat(", and ", in_int8, " to int8") : "");
}

std::string ToJson(const Report& report) {
  Json json = {
      {"format_version", 1},
      {"target", report.target},
      {"kernels", report.generation.empty() ? Json() : Json(report.generation)},
      {"architecture", report.architecture ? Json(*report.architecture) : Json()},
      {"passes", report.passes},
      {"total_replaced", report.total_replaced()},
      {"operators", {{"before", report.before}, {"after", report.after}}},
      {"offload", report.offload},
      {"memory", report.memory},
      {"max_seq_len", report.max_seq_len},
      {"partitions", {{"npu", report.npu_partitions}, {"cpu", report.cpu_partitions}}},
      {"cpu_nodes", report.cpu_nodes},
      {"txn",
       {{"groups", report.kernels},
        {"total", report.total_coverage()},
        {"unchecked", report.unchecked_kernels}}},
      {"quantization", DescribeQuantization(report)},
      {"warnings", report.warnings},
      {"remarks", report.remarks},
      {"graphs", {{"before", report.decoder_graph}, {"after", report.final_graph}}},
  };
  if (report.encoder) json["encoder"] = ToJson(*report.encoder);
  return DumpJson(json);
}

// The target of a report that names none, as in the first releases.
constexpr std::string_view kFirstTarget = "ryzenai";

// Earlier releases did not state these figures, but their operator counts imply them.
static void InferOffload(Report& report) {
  Offload& offload = report.offload;
  for (const auto& [type, nodes] : report.after) {
    const auto is_of_type = [&](const OpInfo* info) { return info->name.type == type; };
    const auto found = std::ranges::find_if(AllOps(), is_of_type);
    const OpName op = found == AllOps().end() ? OpName{"", type} : (*found)->name;
    const int attentions = found != AllOps().end() && (*found)->present_key >= 0 ? nodes : 0;
    offload.total_attention_layers += attentions;
    offload.total_norms += nodes * NormsIn(op);
    if (!IsTargetOp(op)) continue;
    offload.attention_layers += attentions;
    offload.norms += nodes * NormsIn(op);
  }
  offload.crossings = std::max(report.npu_partitions + report.cpu_partitions - 1, 0);
}

static Report DecodeReport(const Json& json) {
  Report report{.target = json.value("target", std::string(kFirstTarget)),
                .passes = json.at("passes"),
                .before = json.at("operators").at("before"),
                .after = json.at("operators").at("after"),
                .offload = json.at("offload"),
                .memory = json.at("memory"),
                .max_seq_len = json.at("max_seq_len"),
                .npu_partitions = json.at("partitions").at("npu"),
                .cpu_partitions = json.at("partitions").at("cpu"),
                .cpu_nodes = json.at("cpu_nodes"),
                .kernels = json.at("txn").at("groups"),
                .warnings = json.at("warnings")};
  // The first releases wrote none of these.
  report.remarks = json.value("remarks", report.remarks);
  if (const Json kernels =
          json.value("kernels", report.target == kFirstTarget ? Json("v1") : Json());
      !kernels.is_null())
    report.generation = kernels;
  if (!json.at("offload").contains("crossings") && report.target == kFirstTarget)
    InferOffload(report);
  report.unchecked_kernels = json.at("txn").value("unchecked", std::vector<std::string>());
  if (const Json sizes = json.value("architecture", Json()); !sizes.is_null())
    report.architecture = sizes.get<DecoderSizes>();
  if (json.contains("encoder")) report.encoder = EncoderSetupOf(json.at("encoder"));
  if (json.contains("graphs")) {
    json.at("graphs").at("before").get_to(report.decoder_graph);
    json.at("graphs").at("after").get_to(report.final_graph);
  }
  const Json quantization = json.value("quantization", Json());
  if (quantization.is_null()) return report;
  report.bits = quantization.at("bits");
  report.block_size = quantization.at("block_size");
  report.is_channel_wise = quantization.value("channel_wise", false);
  report.palette_group = quantization.value("palette_group", 0);
  for (const Json& each : quantization.at("tensors")) {
    const Json& given = each.at("relative_error");
    const std::optional<double> error =
        given.is_null() ? std::nullopt : std::optional(given.get<double>());
    report.quantized.push_back({each.at("name"), each.at("node"), each.at("from"), each.at("k"),
                                each.at("n"), [error] { return error; },
                                each.value("int8", false)});
  }
  return report;
}

StatusOr<Report> LoadReport(const fs::path& path) {
  std::error_code ignored;
  const fs::path file = fs::is_directory(path, ignored) ? path / kReportFile : path;
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadFile(file, kLargestJsonFile));
  ABSL_ASSIGN_OR_RETURN(const Json json, Within(ParseJsonObject(text), PathText(file)));
  try {
    if (json.at("format_version") == 1) return DecodeReport(json);
    return BadInput(PathText(file), " has format version ", json.at("format_version").dump(),
                    "; use a later release");
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    return BadInput(PathText(file), " is no report of npuc's:", cause.substr(cause.find(']') + 1));
  }
}

}  // namespace npuc
