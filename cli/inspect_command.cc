#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "api/inspect.h"
#include "cli/commands.h"
#include "cli/documents.h"
#include "cli/report_text.h"
#include "cli/terminal.h"
#include "support/staged_folder.h"
#include "support/text.h"

namespace npuc::cli {
namespace {

using absl::StrAppend;
using absl::StrAppendFormat;

std::string FormatCount(int64_t count) {
  const auto size = static_cast<double>(count);
  if (size >= 1e9) return absl::StrFormat("%.2f B", size / 1e9);
  return size >= 1e6 ? absl::StrFormat("%.2f M", size / 1e6) : StrCat(count);
}

std::string FormatTotals(const Inspection::Totals& totals) {
  const double gibibytes = static_cast<double>(totals.bytes) / 0x1p30;
  return absl::StrFormat(
      "%s, %s parameters, %s%s", Plural(totals.tensors, "tensor"), FormatCount(totals.parameters),
      gibibytes >= 1 ? absl::StrFormat("%.2f GiB", gibibytes) : FormatBytes(totals.bytes),
      totals.parameters == 0 ? ""
                             : absl::StrFormat(", %.2f bits per weight", totals.bits_per_weight()));
}

std::string WithoutLayerNumber(const std::string& name) {
  return absl::StrJoin(absl::StrSplit(name, '.'), ".", [](std::string* out, std::string_view part) {
    *out += !part.empty() && std::ranges::all_of(part, absl::ascii_isdigit) ? "N" : part;
  });
}

// Tensors that differ only in their layer share a line.
void AppendTensors(const Inventory& inventory, std::string& out) {
  constexpr size_t kMostShown = 48;
  std::map<std::string, int> counts;
  for (const auto& [tensor, parameters] : inventory.items) {
    ++counts[absl::StrFormat("%-56s %-6s %s", WithoutLayerNumber(tensor.name), tensor.type,
                             ToString(tensor.dims))];
  }
  out += "\ntensors\n";
  size_t shown = 0;
  for (const auto& [line, count] : counts) {
    if (shown++ < kMostShown) StrAppendFormat(&out, "%6d x %s\n", count, line);
  }
  if (shown > kMostShown)
    StrAppend(&out, "  ", shown - kMostShown, " more kinds; --json lists them\n");
}

std::string Format(const Inspection& inspection) {
  const Inventory& inventory = inspection.inventory;
  std::string out = inventory.metadata.names().empty() ? "" : "metadata\n";
  for (const std::string& key : inventory.metadata.names())
    StrAppendFormat(&out, "  %-44s %s\n", key, inventory.metadata.Shown(key));
  AppendTensors(inventory, out);
  out += "\nweights by type\n";
  for (const auto& [type, totals] : inspection.by_type)
    StrAppendFormat(&out, "  %-8s %s\n", type, FormatTotals(totals));

  if (inspection.report)
    StrAppend(&out, "\n", FormatCensus(*inspection.report), "\n",
              FormatReport(*inspection.report, inspection.pass_seconds));
  if (!inspection.problem.empty())
    StrAppend(&out, "\nwarning: it does not compile: ", inspection.problem, "\n");

  StrAppend(&out, "\n", inspection.kind, inventory.architecture.empty() ? "" : " of ",
            inventory.architecture);
  if (const auto& sizes = inventory.sizes) {
    StrAppendFormat(
        &out, ": %s, hidden %d, MLP %d, %d and %d heads of %d, vocabulary %d, context %d",
        Plural(sizes->layers, "layer"), sizes->hidden, sizes->intermediate, sizes->heads,
        sizes->kv_heads, sizes->head_size, sizes->vocabulary, sizes->context);
  }
  StrAppend(&out, "\n", FormatTotals(inspection.totals), "\n");
  if (inspection.cache_tokens > 0) {
    StrAppendFormat(&out, "KV cache: %.6g MiB at %d tokens\n", inspection.cache_bytes / kMiB,
                    inspection.cache_tokens);
  }
  return out;
}

}  // namespace

Status Run(const InspectArguments& arguments) {
  const BuildOptions build{
      .strategy = {.name = arguments.strategy},
      .max_seq_len = arguments.max_seq_len,
      .kernels = arguments.kernels,
      .txn_libraries = {arguments.txn_libraries.begin(), arguments.txn_libraries.end()}};
  NPUC_TRY(CheckDocumentPath("--html", arguments.html, {arguments.path}));
  NPUC_ASSIGN(const Inspection inspection, Inspect({arguments.path, build}));
  if (!arguments.html.empty())
    NPUC_TRY(ReplaceFile(arguments.html, ToHtml(inspection, TitleOf(arguments.path))));
  return PrintResult(arguments.json ? ToJson(inspection) : Format(inspection));
}

}  // namespace npuc::cli
