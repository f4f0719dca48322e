// How much the rounding error of each row of a matrix counts, in the layouts of the block search.
#pragma once

#include <span>
#include <vector>

#include "weights/quantize/quantize_blocks.h"

namespace npuc {

class BlockImportance {
 public:
  // `rows` has a positive number for each row, or is empty if all rows count alike.
  BlockImportance(std::span<const float> rows, int64_t block_size);

  // For a group of consecutive blocks from `first` on, which may run on into the next column.
  GroupImportance From(int64_t first) const;
  // For a group that holds `block` of several columns. The result refers to `storage`.
  GroupImportance Of(int64_t block, std::vector<uint32_t>& storage) const;

 private:
  int64_t pitch() const { return blocks_ + kBlockGroup; }

  int64_t blocks_;
  // Each line repeats its first blocks at its end.
  std::vector<uint32_t> pairs_;
};

}  // namespace npuc
