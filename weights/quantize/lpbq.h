// Qualcomm's low-power block quantization: 4-bit blocks with no zero points, whose scales are 1 to
// 16 times one unit for each column. Its provider takes the unit to be a sixteenth of the column's
// largest scale.
#pragma once

#include "weights/quantize/channel_scale.h"

namespace npuc {

inline constexpr int64_t kLpbqBlock = 16;
inline constexpr int kLpbqMultiples = 16;

struct LpbqGrid {
  // Each multiple is exact in bf16 and fp16.
  float unit;
  // The block that must have the largest multiple.
  int64_t widest;
};

LpbqGrid LpbqGridOf(std::span<const float> column);

// Gives each block the multiple with the least error, as bf16, and stores the weights as
// RoundChannel() does. `importance` is empty or as long as the column, which has whole blocks.
ChannelError RoundToLpbq(std::span<const float> column, std::span<const float> importance,
                         std::span<uint16_t> scales, uint8_t* pairs);

// Whether the provider keeps a column's scales as they are.
bool IsOnLpbqGrid(std::span<const float> scales);

}  // namespace npuc
