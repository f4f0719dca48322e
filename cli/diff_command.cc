#include <algorithm>

#include "api/diff.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "support/paths.h"
#include "support/text.h"

namespace npuc::cli {
namespace {

Page Format(std::span<const Difference> differences) {
  constexpr ptrdiff_t kMostShown = 24;
  const auto shown = [](const std::string& value) { return value.empty() ? "none" : value; };
  Page page;
  if (differences.empty()) page.Add("the builds are the same");
  while (!differences.empty()) {
    const ptrdiff_t count =
        std::ranges::count(differences, differences[0].section, &Difference::section);
    page.AddHeading(differences[0].section);
    for (const Difference& each : differences.first(std::min(count, kMostShown)))
      page.Add(StrCat("  ", each.name, ": ", shown(each.first), " -> ", shown(each.second)));
    if (count > kMostShown) page.Add(StrCat("  ", count - kMostShown, " more; --json lists them"));
    differences = differences.subspan(count);
  }
  return page;
}

}  // namespace

Status Run(const DiffArguments& arguments) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Difference> differences,
                        Diff(PathFromText(arguments.first), PathFromText(arguments.second)));
  ABSL_RETURN_IF_ERROR(arguments.json ? PrintJson(ToJson(differences))
                                      : PrintResult(Format(differences)));
  return differences.empty()
             ? OkStatus()
             : CheckFailed("the builds have ", Plural(differences.size(), "difference"));
}

}  // namespace npuc::cli
