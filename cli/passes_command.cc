#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "passes/core/strategy.h"
#include "targets/registry.h"

namespace npuc::cli {

Status Run(const PassesArguments& arguments) {
  const std::string_view name = AllTargets().front()->info().default_strategy;
  ABSL_ASSIGN_OR_RETURN(const Strategy strategy,
                        name.empty() ? LoadPreparePipeline({}) : LoadStrategy({}, name));
  // Passes are listed in the default strategy's order, followed by the passes that it does not use.
  std::vector<const Pass*> passes;
  passes.reserve(RegisteredPasses().size());
  for (const Strategy::Step& step : strategy.steps) passes.push_back(step.pass);
  for (const auto& [key, pass] : RegisteredPasses()) {
    if (pass.stage == Stage::kFixed) continue;
    if (std::ranges::count(passes, &pass) == 0) passes.push_back(&pass);
  }
  if (arguments.json) {
    Json json = {{"format_version", 1}};
    for (const Pass* pass : passes)
      json["passes"].push_back({{"name", pass->name}, {"summary", pass->summary}});
    return PrintJson(DumpJson(json));
  }
  Page page;
  for (const Pass* pass : passes) {
    std::string out = absl::StrFormat("%-38s %s", pass->name, pass->summary);
    const auto add_name = [](std::string* text, const Subpass& subpass) { *text += subpass.name; };
    if (pass->subpasses.size() > 1) {
      absl::StrAppend(&out, " (", absl::StrJoin(pass->subpasses, ", ", add_name), ")");
    }
    page.Add(std::move(out));
  }
  return PrintResult(page);
}

}  // namespace npuc::cli
