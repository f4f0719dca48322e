// The inner loop of the quantizer.

#pragma once

#include <cstdint>

namespace npuc {

// The number of blocks that are quantized at once, each in its own lane. No operation crosses
// lanes, so every vector width gives the same bits.
inline constexpr int64_t kBlockGroup = 16;
inline constexpr int64_t kLongestBlock = 128;

struct BlockFormat {
  int64_t size;
  // Whether every zero point is 8, and so none is stored. A scale may then be negative.
  bool is_symmetric = false;
  // Whether all blocks of a column have the same scale. Only for symmetric blocks.
  bool is_channel_wise = false;
  // Whether the blocks are those of weights/quantize/lpbq.h.
  bool is_lpbq = false;

  // Whether a scale depends on its whole column.
  bool ties_scales() const { return is_channel_wise || is_lpbq; }
};

struct QuantizedGroup {
  // The 4-bit values of one block after the other, each first one in the lowest bits.
  alignas(64) uint32_t words[kLongestBlock / 8 * kBlockGroup];
  // Each scale is exact in bf16, and in fp16 unless it exceeds fp16's range.
  float scales[kBlockGroup];
  int32_t zero_points[kBlockGroup];
  float squared_errors[kBlockGroup];
  float squared_sizes[kBlockGroup];
};

// How much each element's squared error counts, from 1 to kMostImportance. Elements 2i and 2i + 1
// of block b have the lower and the upper half of pairs[i * pitch + b]. If `pairs` is null, all
// count alike.
struct GroupImportance {
  const uint32_t* pairs = nullptr;
  int64_t pitch = 0;
};
inline constexpr int kMostImportance = 511;

// The block size is a power of two from 32 on, and all values are finite. In the first, one block
// follows the other. In the second, element i of block b is values[i * pitch + b].
void QuantizeConsecutive(const float* values, BlockFormat format, GroupImportance importance,
                         QuantizedGroup& out);
void QuantizeSideBySide(const float* values, BlockFormat format, int64_t pitch,
                        GroupImportance importance, QuantizedGroup& out);

}  // namespace npuc
