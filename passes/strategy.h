#pragma once

#include "passes/pass.h"

namespace npuc {

// Which passes run, in which order and with which settings.
struct Strategy {
  struct Step {
    const Pass* pass;
    Settings settings;
    // Subpasses that do not run.
    std::vector<std::string> excluded = {};
  };

  std::string name;
  Settings settings;
  std::vector<Step> steps;
};

struct StrategyChoice {
  // A built-in strategy, the name of one of AMD's stock files, or a YAML file.
  std::string name = "hybrid";
  // These go over those of the file and of each of its passes.
  SettingText attributes;
  std::vector<std::string> skipped;
  // The last pass to run, if not empty.
  std::string stop_after;
  // These run behind the last prepare pass.
  std::vector<Pass> own_passes = {};
};

// The result refers to the choice's own passes.
StatusOr<Strategy> LoadStrategy(const StrategyChoice& choice);

// An unknown name is an error with a suggestion.
StatusOr<const Pass*> FindPass(std::string_view name);

}  // namespace npuc
