#pragma once

#include <vector>

#include "support/system.h"

namespace npuc {

// What a path that the user gave turns out to be.
struct Input {
  enum class Kind : uint8_t { kExport, kCheckpoint, kGguf };

  // A folder that holds several kinds is the first of those.
  static StatusOr<Input> Find(const fs::path& path);

  Kind kind;
  fs::path folder;
  // The model's file in that folder. Empty where other files say which it is.
  std::string file;
};

// The names of a folder's files, sorted.
StatusOr<std::vector<std::string>> ListFiles(const fs::path& folder);

}  // namespace npuc
