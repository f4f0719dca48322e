#pragma once

#include "passes/pass.h"

namespace npuc {

// Which passes run, in which order and with which settings.
struct Strategy {
  struct Step {
    const Pass* pass;
    Settings settings;
  };

  std::string name;
  Settings settings;
  std::vector<Step> steps;
};

// The strategy of that name in passes/strategies, with `overrides` over its own settings.
StatusOr<Strategy> LoadStrategy(const std::string& name, const SettingText& overrides);

}  // namespace npuc
