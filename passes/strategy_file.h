// The YAML of a strategy, which docs/strategies.md describes.
#pragma once

#include "passes/settings.h"

namespace npuc {

// A strategy as it is written, with its includes resolved.
struct StrategyFile {
  struct Entry {
    std::string pass;
    SettingText attributes;
    std::vector<std::string> excluded;
    // "FILE, line N".
    std::string place;
  };

  // A built-in's own name, or else the file's.
  std::string name;
  SettingText attributes;
  std::vector<Entry> passes;
  std::vector<Entry> postprocess;
};

StatusOr<StrategyFile> ReadStrategyFile(const std::string& name);

}  // namespace npuc
