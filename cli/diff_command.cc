#include <algorithm>

#include "api/diff.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "support/text.h"

namespace npuc::cli {
namespace {

std::string Format(std::span<const Difference> differences) {
  constexpr ptrdiff_t kMostShown = 24;
  const auto shown = [](const std::string& value) { return value.empty() ? "none" : value; };
  std::string out = differences.empty() ? "the builds are the same\n" : "";
  while (!differences.empty()) {
    const ptrdiff_t count =
        std::ranges::count(differences, differences[0].section, &Difference::section);
    absl::StrAppend(&out, out.empty() ? "" : "\n", differences[0].section, "\n");
    for (const Difference& each : differences.first(std::min(count, kMostShown))) {
      absl::StrAppend(&out, "  ", each.name, ": ", shown(each.first), " -> ", shown(each.second),
                      "\n");
    }
    if (count > kMostShown)
      absl::StrAppend(&out, "  ", count - kMostShown, " more; --json lists them\n");
    differences = differences.subspan(count);
  }
  return out;
}

}  // namespace

Status Run(const DiffArguments& arguments) {
  NPUC_ASSIGN(const std::vector<Difference> differences, Diff(arguments.first, arguments.second));
  NPUC_TRY(PrintResult(arguments.json ? ToJson(differences) : Format(differences)));
  return differences.empty()
             ? OkStatus()
             : CheckFailed("the builds have ", Plural(differences.size(), "difference"));
}

}  // namespace npuc::cli
