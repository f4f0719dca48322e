#pragma once

#include <vector>

#include "support/system.h"

namespace npuc {

struct Difference {
  // "options", "passes", "operators", "placement", "kernels", "memory", "files" or "weights".
  std::string section;
  std::string name;
  // The value in each of the two builds. Empty if that build lacks the entry.
  std::string first;
  std::string second;
};

// Each path is a bundle or a report. Options, files and weights are compared only between two
// bundles.
StatusOr<std::vector<Difference>> Diff(const fs::path& first, const fs::path& second);

std::string ToJson(std::span<const Difference> differences);

}  // namespace npuc
