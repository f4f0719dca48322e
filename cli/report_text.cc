#include "cli/report_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "support/text.h"
#include "targets/registry.h"

namespace npuc::cli {
namespace {

using absl::StrAppend;
using absl::StrFormat;

// The rest are in report.json.
constexpr size_t kMostMissesShown = 3;
constexpr size_t kMostCpuReasonsShown = 24;

void AddPass(const PassResult& pass, std::optional<double> seconds, Page& page) {
  std::string line = StrFormat("%-38s %8d", pass.name, pass.replaced);
  if (seconds) line += StrFormat(" %9.2f", *seconds * 1e3);
  std::vector<std::string> parts;
  for (const PassResult::Subpass& subpass : pass.subpasses) {
    if (subpass.replaced > 0) parts.push_back(StrCat(subpass.name, " ", subpass.replaced));
  }
  if (parts.size() > 1) StrAppend(&line, "  ", absl::StrJoin(parts, ", "));
  page.Add(StrCat(line, pass.notes.empty() ? "" : "  ", absl::StrJoin(pass.notes, "; ")));

  size_t unshown = 0;
  for (size_t i = 0; i < pass.missed.size(); ++i) {
    const PassResult::Missed& missed = pass.missed[i];
    if (i < kMostMissesShown) {
      page.Add(StrCat("  ", missed.nodes.size(), " missed: ", missed.reason, " (",
                      missed.nodes.size() > 1 ? "first " : "", "at ", missed.nodes[0], ")"),
               Page::Style::kWarning);
    } else {
      unshown += missed.nodes.size();
    }
  }
  if (unshown > 0) page.Add(StrCat("  ", unshown, " more missed; --json lists them"));
}

void AddPasses(const Report& report, std::span<const double> seconds, Detail detail, Page& page) {
  const auto is_shown = [&](const PassResult& pass) {
    return detail == Detail::kAll || !seconds.empty() || pass.replaced > 0 || !pass.missed.empty();
  };
  if (std::ranges::none_of(report.passes, is_shown)) return;
  page.AddHeading(
      StrFormat("%-38s %8s%s", "pass", "replaced", seconds.empty() ? "" : "        ms"));
  for (size_t i = 0; i < report.passes.size(); ++i) {
    if (is_shown(report.passes[i]))
      AddPass(report.passes[i], i < seconds.size() ? std::optional(seconds[i]) : std::nullopt,
              page);
  }
  if (detail == Detail::kAll) page.Add(StrFormat("%-38s %8d", "total", report.total_replaced()));
}

void AddCpuNodes(const Report& report, Page& page) {
  if (report.cpu_nodes.empty()) return;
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

  page.AddHeading(StrCat(Plural(report.cpu_nodes.size(), "node"), " on the CPU"));
  const auto with_count = [](std::string* text, const auto& entry) {
    StrAppend(text, entry.second, " ", entry.first);
  };
  for (size_t i = 0; i < std::min(groups.size(), kMostCpuReasonsShown); ++i)
    page.Add(
        StrCat("  ", absl::StrJoin(groups[i].operators, ", ", with_count), ": ", groups[i].reason));
  if (groups.size() > kMostCpuReasonsShown) {
    page.Add(StrCat("  ", Plural(groups.size() - kMostCpuReasonsShown, "more reason"),
                    "; --json lists them"));
  }
}

void AddQuantization(const Report& report, Page& page) {
  if (report.quantized.empty()) return;
  std::string line = "quantized " + DescribeRounding(report);
  std::vector<std::pair<double, std::string_view>> errors;
  for (const QuantizedWeights& each : report.quantized) {
    if (const auto error = each.error()) errors.emplace_back(*error, each.node);
  }
  std::ranges::sort(errors);
  if (!errors.empty()) {
    line += StrFormat("; relative error %.3f in the median, %.3f at worst (%s)",
                      errors[errors.size() / 2].first, errors.back().first, errors.back().second);
  }
  page.Add(line);
}

int NodeCount(const Census& census) {
  int total = 0;
  for (const auto& [type, count] : census) total += count;
  return total;
}

}  // namespace

std::string WithoutLayerNumber(std::string_view name) {
  std::string general;
  while (!name.empty()) {
    const std::string_view word = name.substr(0, name.find_first_of("./_"));
    general += !word.empty() && std::ranges::all_of(word, absl::ascii_isdigit) ? "N" : word;
    general += name.substr(word.size(), 1);
    name.remove_prefix(std::min(word.size() + 1, name.size()));
  }
  return general;
}

void AddCensus(const Report& report, Page& page) {
  std::map<std::string_view, std::pair<int, int>> counts;
  for (const auto& [type, count] : report.before) counts[type].first = count;
  for (const auto& [type, count] : report.after) counts[type].second = count;
  page.AddHeading(StrFormat("%-38s %8s %8s", "operator", "before", "after"));
  for (const auto& [type, count] : counts)
    page.Add(StrFormat("%-38s %8d %8d", type, count.first, count.second));
}

Status AddOutcome(const Report& report, Detail detail, Page& page) {
  ABSL_ASSIGN_OR_RETURN(const Target* target, FindTarget(report.target));
  const auto [table, headline] = target->BackendFor(report.encoder).Summarize(report);
  AddQuantization(report, page);
  if (detail == Detail::kBrief && !table.empty()) page.Add(table.back());
  for (const std::string& line : headline) page.Add(line);
  for (const std::string& warning : report.warnings) {
    if (!report.remarks.contains(warning)) {
      page.Add("warning: " + warning, Page::Style::kWarning);
    } else if (detail == Detail::kAll) {
      page.Add("note: " + warning);
    }
  }
  return OkStatus();
}

Status AddAccount(const Report& report, std::span<const double> pass_seconds, Detail detail,
                  Page& page) {
  AddPasses(report, pass_seconds, detail, page);
  if (detail == Detail::kBrief) return OkStatus();
  page.Add(StrCat(Plural(NodeCount(report.before), "node"), " became ", NodeCount(report.after)));
  AddCpuNodes(report, page);
  ABSL_ASSIGN_OR_RETURN(const Target* target, FindTarget(report.target));
  const std::vector<std::string> table = target->BackendFor(report.encoder).Summarize(report).table;
  for (size_t i = 0; i < table.size(); ++i) i == 0 ? page.AddHeading(table[i]) : page.Add(table[i]);
  return OkStatus();
}

}  // namespace npuc::cli
