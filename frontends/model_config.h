// The generation settings in a Hugging Face model's config.json and generation_config.json.
#pragma once

#include <optional>
#include <vector>

#include "support/system.h"

namespace npuc {

struct SpecialTokens {
  std::optional<int64_t> begin;
  std::vector<int64_t> ends;
  std::optional<int64_t> padding;
};

struct ModelConfig {
  std::optional<int64_t> context_length;
  SpecialTokens tokens;
};

// Either file may be missing from the folder. A file that cannot be read gives a warning.
ModelConfig ReadModelConfig(const fs::path& folder, std::vector<std::string>& warnings);

}  // namespace npuc
