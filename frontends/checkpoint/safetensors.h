#pragma once

#include <set>

#include "frontends/stored_tensors.h"

namespace npuc {

inline constexpr std::string_view kShardIndexFile = "model.safetensors.index.json";

// The index that lists the shards of `file`, or nullopt if `file` holds the tensors itself. An
// empty name stands for the usual index.
std::optional<std::string> ShardIndexOf(const std::string& file);

// Lists the tensors of `file` in `folder`, or of every shard if `file` stands for an index. Only
// the headers are read.
StatusOr<StoredTensors> ReadSafetensors(const fs::path& folder, const std::string& file);

// The files that the index names.
StatusOr<std::set<std::string>> ListShards(const fs::path& folder,
                                           std::string_view index_file = kShardIndexFile);

}  // namespace npuc
