#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "passes/strategy.h"

namespace npuc::cli {

Status Run(const PassesArguments& /*arguments*/) {
  NPUC_ASSIGN(const Strategy strategy, LoadStrategy({}));
  // In the default strategy's order, and then any others.
  std::vector<const Pass*> passes;
  passes.reserve(RegisteredPasses().size());
  for (const Strategy::Step& step : strategy.steps) passes.push_back(step.pass);
  for (const auto& [name, pass] : RegisteredPasses()) {
    if (std::ranges::count(passes, &pass) == 0) passes.push_back(&pass);
  }
  std::string out;
  for (const Pass* pass : passes) {
    absl::StrAppendFormat(&out, "%-38s %s", pass->name, pass->summary);
    const auto name = [](std::string* text, const Subpass& subpass) { *text += subpass.name; };
    if (pass->subpasses.size() > 1) {
      absl::StrAppend(&out, " (", absl::StrJoin(pass->subpasses, ", ", name), ")");
    }
    out += "\n";
  }
  return PrintResult(out);
}

}  // namespace npuc::cli
