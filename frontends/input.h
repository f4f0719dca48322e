#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <vector>

#include "frontends/hub/name.h"

namespace npuc {

// The kind and location of the model at a path that the user gave.
struct Input {
  enum class Kind : uint8_t { kExport, kCheckpoint, kGguf };

  // Gives the sorted names of a folder's files.
  using Lister = absl::FunctionRef<StatusOr<std::vector<std::string>>(const fs::path&)>;

  // Downloads a model whose path is an hf:// name.
  static StatusOr<Input> Find(const fs::path& path);
  // If a folder holds several kinds, an export wins over a checkpoint, and a checkpoint over GGUF.
  static StatusOr<Input> Choose(const fs::path& path, bool is_folder, Lister list);

  Kind kind;
  fs::path folder;
  // The model's file in `folder`, or the index of Mistral's shards. Empty for a checkpoint with the
  // usual index, and for an export given as a folder.
  std::string file;
  std::optional<hub::Provenance> provenance = {};
  std::vector<std::string> warnings = {};
};

// The names of a folder's files, sorted.
StatusOr<std::vector<std::string>> ListFiles(const fs::path& folder);

}  // namespace npuc
