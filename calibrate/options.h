#pragma once

#include <functional>
#include <optional>

#include "support/system.h"

namespace npuc {

struct CalibrationOptions {
  // The user's text, if any.
  fs::path text = {};
  std::optional<int64_t> tokens = {};
  // 0 means one thread for each core.
  int threads = 0;
  // Where to write the tokens, if anywhere.
  fs::path dump_folder = {};
  // Counts the work in units of about equal duration.
  std::function<void(uint64_t done, uint64_t total)> progress = {};
};

}  // namespace npuc
