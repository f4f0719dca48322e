#pragma once

#include <set>

#include "frontends/stored_tensors.h"

namespace npuc {

// Lists the tensors of the file `single` in `folder`. If `single` is empty, lists the tensors of
// every shard in the folder's index. Only the headers are read.
StatusOr<StoredTensors> ReadSafetensors(const fs::path& folder, const std::string& single);

// The files that the folder's index names.
StatusOr<std::set<std::string>> ListShards(const fs::path& folder);

inline constexpr std::string_view kShardIndexFile = "model.safetensors.index.json";

}  // namespace npuc
