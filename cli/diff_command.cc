#include <algorithm>
#include <set>

#include "api/diff.h"
#include "cli/commands.h"
#include "cli/report_text.h"
#include "cli/terminal.h"
#include "support/paths.h"
#include "support/text.h"

namespace npuc::cli {
namespace {

constexpr size_t kMostShown = 24;

// In a long section, the same change in several layers takes one line.
std::vector<std::string> LinesOf(std::span<const Difference> section) {
  const auto line = [](std::string_view name, const Difference& each) {
    return StrCat(name, ": ", each.first.empty() ? "none" : each.first, " -> ",
                  each.second.empty() ? "none" : each.second);
  };
  std::map<std::string, size_t> counts;
  if (section.size() > kMostShown) {
    for (const Difference& each : section) ++counts[line(WithoutLayerNumber(each.name), each)];
  }
  std::vector<std::string> lines;
  std::set<std::string> folded;
  for (const Difference& each : section) {
    const std::string general = line(WithoutLayerNumber(each.name), each);
    if (counts[general] < 2) {
      lines.push_back(line(each.name, each));
    } else if (folded.insert(general).second) {
      lines.push_back(StrCat(counts[general], " x ", general));
    }
  }
  return lines;
}

Page PageOf(std::span<const Difference> differences) {
  Page page;
  if (differences.empty()) page.Add("the builds are the same");
  while (!differences.empty()) {
    const ptrdiff_t count =
        std::ranges::count(differences, differences[0].section, &Difference::section);
    page.AddHeading(differences[0].section);
    const std::vector<std::string> lines = LinesOf(differences.first(count));
    for (const std::string& line : std::span(lines).first(std::min(lines.size(), kMostShown)))
      page.Add("  " + line);
    if (lines.size() > kMostShown)
      page.Add(StrCat("  ", lines.size() - kMostShown, " more; --json lists them"));
    differences = differences.subspan(count);
  }
  return page;
}

}  // namespace

Status Run(const DiffArguments& arguments) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Difference> differences,
                        Diff(PathFromText(arguments.first), PathFromText(arguments.second)));
  ABSL_RETURN_IF_ERROR(arguments.json ? PrintJson(ToJson(differences))
                                      : PrintResult(PageOf(differences)));
  // A difference sets the exit code, but is no error.
  return differences.empty() ? OkStatus() : CheckFailed("");
}

}  // namespace npuc::cli
