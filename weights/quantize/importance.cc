#include "weights/quantize/importance.h"

#include <algorithm>

#include "support/bytes.h"

namespace npuc {

// Only the ratios within a block matter, so each block's most important row gets the most.
BlockImportance::BlockImportance(std::span<const float> rows, int64_t block_size)
    : blocks_(CeilDiv(std::ssize(rows), block_size)),
      pairs_(rows.empty() ? 0 : block_size / 2 * pitch()) {
  for (int64_t place = 0; place < pitch() && !rows.empty(); ++place) {
    const std::span<const float> rest = rows.subspan(place % blocks_ * block_size);
    const std::span<const float> own = rest.first(std::min<int64_t>(block_size, std::ssize(rest)));
    const float most = std::ranges::max(own);
    for (int64_t i = 0; i < std::ssize(own); ++i) {
      const auto units = static_cast<uint32_t>(own[i] / most * (kMostImportance - 1)) + 1;
      pairs_[i / 2 * pitch() + place] |= units << i % 2 * 16;
    }
  }
}

GroupImportance BlockImportance::From(int64_t first) const {
  if (pairs_.empty()) return {};
  return {&pairs_[first % blocks_], pitch()};
}

GroupImportance BlockImportance::Of(int64_t block, std::vector<uint32_t>& storage) const {
  if (pairs_.empty()) return {};
  storage.clear();
  for (int64_t i = block; i < std::ssize(pairs_); i += pitch())
    storage.insert(storage.end(), kBlockGroup, pairs_[i]);
  return {storage.data(), kBlockGroup};
}

}  // namespace npuc
