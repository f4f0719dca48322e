#include <absl/strings/str_format.h>

#include <algorithm>

#include "api/documents.h"
#include "api/inspect.h"
#include "api/options.h"
#include "cli/commands.h"
#include "cli/report_text.h"
#include "cli/terminal.h"
#include "support/paths.h"
#include "support/staged_folder.h"
#include "support/text.h"

namespace npuc::cli {
namespace {

using absl::StrFormat;

std::string FormatCount(int64_t count) {
  const auto size = static_cast<double>(count);
  if (size >= 1e9) return absl::StrFormat("%.2f B", size / 1e9);
  return size >= 1e6 ? absl::StrFormat("%.2f M", size / 1e6) : StrCat(count);
}

std::string FormatTotals(const Inspection::Totals& totals) {
  // The bytes of scales count for their type, and their parameters do not.
  constexpr double kWidestType = 64;
  const bool has_width = totals.parameters > 0 && totals.bits_per_weight() <= kWidestType;
  const double gibibytes = static_cast<double>(totals.bytes) / 0x1p30;
  return absl::StrFormat(
      "%s, %s parameters, %s%s", Plural(totals.tensors, "tensor"), FormatCount(totals.parameters),
      gibibytes >= 1 ? absl::StrFormat("%.2f GiB", gibibytes) : FormatBytes(totals.bytes),
      has_width ? absl::StrFormat(", %.2f bits per weight", totals.bits_per_weight()) : "");
}

// Tensors that differ only in their layer share a line. The lines with the most bytes come first.
void AddTensors(const Inventory& inventory, Page& page) {
  constexpr size_t kMostShown = 32;
  std::map<std::string, Inspection::Totals> by_line;
  for (const auto& [tensor, parameters] : inventory.items) {
    Inspection::Totals& totals = by_line[StrFormat("%-56s %-6s %s", WithoutLayerNumber(tensor.name),
                                                   tensor.type, ToString(tensor.dims))];
    ++totals.tensors;
    totals.bytes += tensor.data.byte_size();
  }
  std::vector<std::pair<std::string, Inspection::Totals>> kinds(by_line.begin(), by_line.end());
  std::ranges::stable_sort(kinds, std::greater(),
                           [](const auto& kind) { return kind.second.bytes; });
  page.AddHeading("tensors");
  for (const auto& [line, totals] : std::span(kinds).first(std::min(kinds.size(), kMostShown)))
    page.Add(StrFormat("%6d x %s", totals.tensors, line));
  if (kinds.size() > kMostShown)
    page.Add(StrCat("  ", kinds.size() - kMostShown, " smaller kinds; --json lists them"));
}

void AddSummary(const Inspection& inspection, Page& page) {
  const Inventory& inventory = inspection.inventory;
  std::string line =
      StrCat(inspection.kind, inventory.architecture.empty() ? "" : " of ", inventory.architecture);
  if (inspection.kind == "bundle") line += " for " + inspection.report->target;
  if (const auto& sizes = inventory.sizes) {
    line +=
        StrFormat(": %s, hidden %d, MLP %d, %d and %d heads of %d, vocabulary %d, context %d",
                  Plural(sizes->layers, "layer"), sizes->hidden, sizes->intermediate, sizes->heads,
                  sizes->kv_heads, sizes->head_size, sizes->vocabulary, sizes->context);
  }
  page.AddHeading(line);
  page.Add(FormatTotals(inspection.totals));
  if (inspection.cache_tokens > 0) {
    page.Add(StrFormat("KV cache: %.6g MiB at %d tokens", inspection.cache_bytes / kMiB,
                       inspection.cache_tokens));
  }
}

void AddContents(const Inspection& inspection, Page& page) {
  const Keys& metadata = inspection.inventory.metadata;
  if (!metadata.names().empty()) page.AddHeading("metadata");
  for (const std::string& key : metadata.names())
    page.Add(StrFormat("  %-44s %s", key, metadata.Shown(key)));
  AddTensors(inspection.inventory, page);
  page.AddHeading("weights by type");
  for (const auto& [type, totals] : inspection.by_type)
    page.Add(StrFormat("  %-8s %s", type, FormatTotals(totals)));
  if (inspection.report) AddCensus(*inspection.report, page);
}

Status Print(const Inspection& inspection, Detail detail) {
  Page page;
  AddSummary(inspection, page);
  if (!inspection.problem.empty())
    page.Add("warning: it does not compile: " + inspection.problem, Page::Style::kWarning);
  if (inspection.report) {
    ABSL_RETURN_IF_ERROR(AddOutcome(*inspection.report, detail, page));
    const std::span seconds = inspection.pass_seconds;
    ABSL_RETURN_IF_ERROR(AddAccount(
        *inspection.report, detail == Detail::kAll ? seconds : seconds.first(0), detail, page));
  }
  if (detail == Detail::kAll) {
    AddContents(inspection, page);
  } else {
    page.Break();
    page.Add("-v adds the CPU's nodes with their reasons, the tensors and the operators");
  }
  return PrintResult(page);
}

}  // namespace

Status Run(const InspectArguments& arguments) {
  ABSL_ASSIGN_OR_RETURN(const BuildOptions build,
                        BuildOptionsOf(arguments.values, Option::kInspect));
  const fs::path path = PathFromText(arguments.path);
  const fs::path html = PathFromText(arguments.html);
  ABSL_RETURN_IF_ERROR(CheckDocumentPath("--html", html, {path}));
  ABSL_ASSIGN_OR_RETURN(const Inspection inspection, Inspect({path, build}));
  if (!html.empty())
    ABSL_RETURN_IF_ERROR(WriteFileAtomically(html, ToHtml(inspection, TitleOf(path))));
  return arguments.json ? PrintJson(ToJson(inspection))
                        : Print(inspection, arguments.verbose ? Detail::kAll : Detail::kBrief);
}

}  // namespace npuc::cli
