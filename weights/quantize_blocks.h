// The inner loop of the quantizer.
#pragma once

#include <cstdint>

namespace npuc {

// The number of blocks that are quantized at once, each in its own lane. No operation crosses
// lanes, so every vector width gives the same bits.
inline constexpr int64_t kBlockGroup = 16;
inline constexpr int64_t kLongestBlock = 128;

struct QuantizedGroup {
  // For each 8 elements of a block, their 4-bit values, the first in the lowest bits.
  uint32_t words[kLongestBlock / 8][kBlockGroup];
  // Each scale is exact in bf16, and in fp16 unless it exceeds fp16's range.
  float scales[kBlockGroup];
  int32_t zero_points[kBlockGroup];
  float squared_errors[kBlockGroup];
  float squared_sizes[kBlockGroup];
};

// Element i of block b is values[i * element_stride + b * block_stride], and is finite.
void QuantizeGroup(const float* values, int64_t block_size, int64_t element_stride,
                   int64_t block_stride, QuantizedGroup& out);

}  // namespace npuc
