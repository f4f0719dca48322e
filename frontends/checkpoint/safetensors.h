#pragma once

#include "frontends/stored_tensors.h"

namespace npuc {

// The tensors of a folder: those of the file `single`, or if that is empty, those of the shards
// in its index. Only the headers are read.
StatusOr<StoredTensors> ReadSafetensors(const fs::path& folder, const std::string& single);

inline constexpr std::string_view kShardIndexFile = "model.safetensors.index.json";

}  // namespace npuc
