#include "passes/strategy.h"

#include <algorithm>

#include "passes/strategy_file.h"
#include "support/text.h"

namespace npuc {
namespace {

// The first to have a key decides it.
StatusOr<Settings> Layered(std::initializer_list<const SettingText*> layers) {
  SettingText merged;
  for (const SettingText* layer : layers) merged.insert(layer->begin(), layer->end());
  return Settings::Parse(merged);
}

StatusOr<Strategy::Step> MakeStep(const StrategyFile::Entry& entry, const StrategyFile& file,
                                  const StrategyChoice& choice, const Settings& overall) {
  NPUC_ASSIGN(const Pass* pass, FindPass(entry.pass));
  NPUC_ASSIGN(const Settings settings,
              Layered({&choice.attributes, &entry.attributes, &file.attributes}));
  if (settings.npu_only != overall.npu_only) {
    return BadInput("npu_only must be the same for all passes");
  }
  std::vector<std::string> subpasses;
  subpasses.reserve(pass->subpasses.size());
  for (const Subpass& subpass : pass->subpasses) subpasses.push_back(subpass.name);
  for (const std::string& name : entry.excluded) {
    if (name.empty() || std::ranges::count(subpasses, name) == 0) {
      return BadInput(pass->name, " has no subpass '", name, "'", DidYouMean(name, subpasses));
    }
  }
  return Strategy::Step{pass, settings, entry.excluded};
}

StatusOr<const Pass*> FindStep(const Strategy& strategy, const std::string& name) {
  NPUC_ASSIGN(const Pass* pass, FindPass(name));
  if (std::ranges::count(strategy.steps, pass, &Strategy::Step::pass) > 0) return pass;
  return BadInput("the strategy ", strategy.name, " does not run the pass ", name);
}

Status Trim(const StrategyChoice& choice, Strategy& strategy) {
  std::vector<const Pass*> skipped;
  for (const std::string& name : choice.skipped) {
    NPUC_ASSIGN(skipped.emplace_back(), FindStep(strategy, name));
  }
  std::vector<Strategy::Step>& steps = strategy.steps;
  if (!choice.stop_after.empty()) {
    NPUC_ASSIGN(const Pass* last, FindStep(strategy, choice.stop_after));
    steps.erase(std::ranges::find(steps, last, &Strategy::Step::pass) + 1, steps.end());
  }
  std::erase_if(steps, [&](const Strategy::Step& step) {
    return std::ranges::count(skipped, step.pass) > 0;
  });
  return OkStatus();
}

}  // namespace

StatusOr<const Pass*> FindPass(std::string_view name) {
  if (const auto found = RegisteredPasses().find(name); found != RegisteredPasses().end()) {
    return &found->second;
  }
  std::vector<std::string> names;
  for (const auto& [known, pass] : RegisteredPasses()) names.push_back(known);
  const std::string hint = DidYouMean(name, names);
  return BadInput("unknown pass '", name, "'", hint.empty() ? "; 'npuc passes' lists them" : hint);
}

StatusOr<Strategy> LoadStrategy(const StrategyChoice& choice) {
  NPUC_ASSIGN(const StrategyFile file, ReadStrategyFile(choice.name));
  Strategy strategy{.name = file.name};
  NPUC_ASSIGN(strategy.settings, Layered({&choice.attributes, &file.attributes}));
  for (const auto* entries : {&file.passes, &file.postprocess}) {
    for (const StrategyFile::Entry& entry : *entries) {
      NPUC_ASSIGN(strategy.steps.emplace_back(),
                  Within(MakeStep(entry, file, choice, strategy.settings), entry.place));
    }
  }
  if (strategy.steps.empty()) return BadInput("the strategy ", file.name, " has no passes");
  NPUC_TRY(Trim(choice, strategy));
  auto place = std::ranges::find_if(strategy.steps, [](const Strategy::Step& step) {
    return step.pass->stage != Stage::kPrepare;
  });
  for (const Pass& pass : choice.own_passes)
    place = strategy.steps.insert(place, {&pass, strategy.settings}) + 1;
  return strategy;
}

}  // namespace npuc
