#include "cli/report_text.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "manifests/manifest.h"
#include "partitioner/generation.h"
#include "support/text.h"

namespace npuc::cli {
namespace {

using absl::StrAppend;
using absl::StrAppendFormat;

// The rest are in report.json.
constexpr size_t kMostMissesShown = 3;
constexpr size_t kMostCpuReasonsShown = 8;

void AppendPass(const PassResult& pass, std::optional<double> seconds, std::string& out) {
  StrAppendFormat(&out, "%-38s %8d", pass.name, pass.replaced);
  if (seconds) StrAppendFormat(&out, " %9.2f", *seconds * 1e3);
  std::vector<std::string> parts;
  for (const PassResult::Subpass& subpass : pass.subpasses) {
    if (subpass.replaced > 0) parts.push_back(StrCat(subpass.name, " ", subpass.replaced));
  }
  if (parts.size() > 1) StrAppend(&out, "  ", absl::StrJoin(parts, ", "));
  StrAppend(&out, pass.notes.empty() ? "" : "  ", absl::StrJoin(pass.notes, "; "), "\n");

  size_t unshown = 0;
  for (size_t i = 0; i < pass.missed.size(); ++i) {
    const PassResult::Missed& missed = pass.missed[i];
    if (i < kMostMissesShown) {
      StrAppend(&out, "  ", missed.nodes.size(), " missed: ", missed.reason, " (",
                missed.nodes.size() > 1 ? "first " : "", "at ", missed.nodes[0], ")\n");
    } else {
      unshown += missed.nodes.size();
    }
  }
  if (unshown > 0) StrAppend(&out, "  ", unshown, " more missed; --json lists them\n");
}

void AppendPasses(const Report& report, std::span<const double> seconds, std::string& out) {
  StrAppendFormat(&out, "%-38s %8s%s\n", "pass", "replaced", seconds.empty() ? "" : "        ms");
  for (size_t i = 0; i < report.passes.size(); ++i) {
    AppendPass(report.passes[i], i < seconds.size() ? std::optional(seconds[i]) : std::nullopt,
               out);
  }
  StrAppendFormat(&out, "%-38s %8d\n", "total", report.total_replaced());
}

void AppendCpuNodes(const Report& report, std::string& out) {
  struct Group {
    std::string_view reason;
    Census operators;
    int count = 0;
  };
  std::map<std::string_view, Group> by_reason;
  for (const Report::CpuNode& node : report.cpu_nodes) {
    Group& group = by_reason[node.reason];
    group.reason = node.reason;
    ++group.operators[node.op_type];
    ++group.count;
  }
  std::vector<Group> groups;
  groups.reserve(by_reason.size());
  for (auto& [reason, group] : by_reason) groups.push_back(std::move(group));
  std::ranges::stable_sort(groups, std::greater(), &Group::count);

  StrAppend(&out, "\n", Plural(report.cpu_nodes.size(), "node"), " on the CPU\n");
  const auto with_count = [](std::string* text, const auto& entry) {
    StrAppend(text, entry.second, " ", entry.first);
  };
  for (size_t i = 0; i < std::min(groups.size(), kMostCpuReasonsShown); ++i) {
    StrAppend(&out, "  ", absl::StrJoin(groups[i].operators, ", ", with_count), ": ",
              groups[i].reason, "\n");
  }
  if (groups.size() > kMostCpuReasonsShown) {
    StrAppend(&out, "  ", Plural(groups.size() - kMostCpuReasonsShown, "more reason"),
              "; --json lists them\n");
  }
}

void AppendCoverage(const Report& report, std::string& out) {
  const Report::Coverage total = report.total_coverage();
  if (total.requested == 0) return;
  StrAppendFormat(&out, "\n%-36s %10s %8s %5s %8s\n", "transaction bins", "requested", "matched",
                  "core", "missing");
  for (const Report::Coverage& group : report.kernels) {
    if (std::ranges::count(report.unchecked_kernels, group.label) > 0) {
      StrAppendFormat(&out, "%-36s %10s\n", group.label, "unchecked");
      continue;
    }
    StrAppendFormat(&out, "%-36s %10d %8d %5d %8d\n", group.label, group.requested, group.matched,
                    group.core, group.missing);
  }
  StrAppend(&out, "matched ", total.matched, " / ", total.requested, " keys in ",
            Plural(report.kernels.size(), "group"), " (", total.core, " in core, ", total.missing,
            " missing)",
            report.unchecked_kernels.empty()
                ? ""
                : StrCat("; ", Plural(report.unchecked_kernels.size(), "group"), " unchecked"),
            "\n");
}

void AppendQuantization(const Report& report, std::string& out) {
  if (report.quantized.empty()) return;
  StrAppend(&out, "\nquantized ", Plural(report.quantized.size(), "weight tensor"), " to ",
            report.bits, " bits, ",
            report.block_size > 0 ? StrCat("in blocks of ", report.block_size)
            : report.palette_group > 0
                ? StrCat("with a palette for each ", report.palette_group, " channels")
                : "with one palette each");
  std::vector<std::pair<double, std::string_view>> errors;
  for (const QuantizedWeights& each : report.quantized) {
    if (const auto error = each.error()) errors.emplace_back(*error, each.node);
  }
  std::ranges::sort(errors);
  if (!errors.empty()) {
    StrAppendFormat(&out, "; relative error %.3f in the median, %.3f at worst (%s)",
                    errors[errors.size() / 2].first, errors.back().first, errors.back().second);
  }
  out += "\n";
}

int NodeCount(const Census& census) {
  int total = 0;
  for (const auto& [type, count] : census) total += count;
  return total;
}

void AppendSummary(const Report& report, std::string& out) {
  const Memory& memory = report.memory;
  const Offload& offload = report.offload;
  // Rounded down, so that 100% means all.
  const double percent = std::floor(offload.matmul_weight_percent * 10) / 10;
  StrAppendFormat(&out,
                  "offloaded %d/%d layers' matmuls (%.1f%% by size), attention in %d of %s, and "
                  "%d of %s\n",
                  offload.layers, offload.total_layers, percent, offload.attention_layers,
                  Plural(offload.total_attention_layers, "layer"), offload.norms,
                  Plural(offload.total_norms, "norm"));
  StrAppend(&out, "a token crosses between CPU and NPU ", Plural(offload.crossings, "time"), " (",
            Plural(report.npu_partitions, "NPU partition"), ", ",
            Plural(report.cpu_partitions, "CPU partition"), ")",
            memory.gpu_weight_bytes > 0 ? "; after the prompt, the GPU takes the NPU's part" : "",
            "\n");
  if (const Generation* generation = FindGeneration(report.generation))
    StrAppend(&out, "kernels: ", generation->name, ", for ", generation->releases, "\n");
  const std::string padding =
      memory.npu_padding_bytes == 0
          ? ""
          : StrCat(" (", FormatBytes(memory.npu_padding_bytes), " of it padding)");
  StrAppend(&out, "weights: NPU ", FormatBytes(memory.npu_weight_bytes), padding, ", GPU ",
            FormatBytes(memory.gpu_weight_bytes), ", CPU ", FormatBytes(memory.cpu_weight_bytes),
            "; KV cache ", FormatBytes(memory.kv_cache_bytes), " for ", report.max_seq_len,
            " tokens\n");
}

void AppendPackages(const Report& report, std::string& out) {
  const Memory& memory = report.memory;
  StrAppend(&out, "weights: ", FormatBytes(memory.npu_weight_bytes), " in ",
            Plural(report.npu_partitions, "package"), ", embedding table ",
            FormatBytes(memory.cpu_weight_bytes), "; KV cache ", FormatBytes(memory.kv_cache_bytes),
            " for ", report.max_seq_len, " tokens\n");
}

}  // namespace

std::string FormatCensus(const Report& report) {
  std::map<std::string_view, std::pair<int, int>> counts;
  for (const auto& [type, count] : report.before) counts[type].first = count;
  for (const auto& [type, count] : report.after) counts[type].second = count;
  std::string out = absl::StrFormat("%-38s %8s %8s\n", "operator", "before", "after");
  for (const auto& [type, count] : counts)
    StrAppendFormat(&out, "%-38s %8d %8d\n", type, count.first, count.second);
  return out;
}

std::string FormatReport(const Report& report, std::span<const double> pass_seconds) {
  std::string out;
  AppendPasses(report, pass_seconds, out);
  const bool offloads = report.target == kRyzenAiTarget;
  if (offloads) AppendCpuNodes(report, out);
  AppendCoverage(report, out);
  AppendQuantization(report, out);
  if (!report.warnings.empty()) out += "\n";
  for (const std::string& warning : report.warnings) StrAppend(&out, "warning: ", warning, "\n");
  StrAppend(&out, "\n", Plural(NodeCount(report.before), "node"), " became ",
            NodeCount(report.after), "\n");
  if (offloads) AppendSummary(report, out);
  if (report.target == kCoreMlTarget) AppendPackages(report, out);
  return out;
}

}  // namespace npuc::cli
