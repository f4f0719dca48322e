#pragma once

#include <optional>
#include <set>

#include "support/bytes.h"

namespace npuc {

// The sizes of groups and blocks that a checkpoint's settings name, for any of its modules.
struct TileSizes {
  // How many of `length` weights share each of `count` scales. Only a stated size may leave the
  // last scale fewer weights. Nullopt if no size fits.
  static std::optional<int64_t> Choose(const std::set<int64_t>& stated, int64_t length,
                                       int64_t count) {
    if (count <= 0 || count > length) return std::nullopt;
    const std::optional<int64_t> even =
        length % count == 0 ? std::optional(length / count) : std::nullopt;
    if (even && stated.contains(*even)) return even;
    for (const int64_t size : stated) {
      if (CeilDiv(length, size) == count) return size;
    }
    return even;
  }

  std::set<int64_t> outputs = {};
  std::set<int64_t> inputs = {};
};

}  // namespace npuc
