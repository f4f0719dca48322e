#pragma once

#include <vector>

#include "support/system.h"

namespace npuc {

// The kind and location of the model at a path that the user gave.
struct Input {
  enum class Kind : uint8_t { kExport, kCheckpoint, kGguf };

  // If a folder holds several kinds, an export wins over a checkpoint, and a checkpoint over GGUF.
  static StatusOr<Input> Find(const fs::path& path);

  Kind kind;
  fs::path folder;
  // The model's file in `folder`. Empty for a sharded checkpoint, and for an export given as a
  // folder.
  std::string file;
};

// The names of a folder's files, sorted.
StatusOr<std::vector<std::string>> ListFiles(const fs::path& folder);

}  // namespace npuc
