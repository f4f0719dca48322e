// Evaluates recipes into files. Each thread takes one shard at a time, and produces, hashes and
// writes it in pieces that fit its cache, so memory does not depend on the size of the model.
#pragma once

#include <functional>

#include "ir/file_layout.h"
#include "support/system.h"

namespace npuc {

struct WrittenFile {
  std::string path;
  uint64_t size = 0;
  std::string checksum;
};

// Called from any thread, but never concurrently.
using Progress = std::function<void(uint64_t done_bytes, uint64_t total_bytes)>;

// Creates the files below `folder`. 0 threads means one for each core.
StatusOr<std::vector<WrittenFile>> WriteFiles(const fs::path& folder,
                                              std::span<const FileLayout> layouts, int threads = 0,
                                              const Progress& progress = {});

}  // namespace npuc
