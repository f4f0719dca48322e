#include "weights/quantize/lpbq.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "support/half.h"

namespace npuc {
namespace {

// The least scale that clips no weight of the block.
float UnclippedScale(std::span<const float> block) {
  float scale = 0;
  for (const float weight : block) scale = std::max({scale, weight * (1.F / 7), weight * -0.125F});
  return scale;
}

// The sum's order is fixed, so that every vector width gives the same bits.
float BlockLoss(const float* block, const float* importance, float scale) {
  std::array<float, kLpbqBlock> losses{};
  const float inverse = 1 / scale;
  for (int i = 0; i < kLpbqBlock; ++i) {
    const float miss = block[i] - NearestStep(block[i] * inverse) * scale;
    losses[i] = importance[i] * miss * miss;
  }
  for (int i = 0; i < 4; ++i) losses[i] += losses[i + 4] + (losses[i + 8] + losses[i + 12]);
  return losses[0] + losses[1] + (losses[2] + losses[3]);
}

}  // namespace

LpbqGrid LpbqGridOf(std::span<const float> column) {
  LpbqGrid grid{0, 0};
  for (int64_t first = 0; first < std::ssize(column); first += kLpbqBlock) {
    const float scale =
        UnclippedScale(column.subspan(first, std::min(kLpbqBlock, std::ssize(column) - first)));
    if (scale > grid.unit) grid = {scale, first / kLpbqBlock};
  }
  // Four bits of the unit and four of a multiple fill bf16's eight. fp16's last bit is 2^-24.
  int exponent = 0;
  const float fraction = std::frexp(std::max(grid.unit / kLpbqMultiples, 0x1p-21F), &exponent);
  grid.unit = std::ldexp(std::round(16 * fraction), exponent - 4);
  return grid;
}

ChannelError RoundToLpbq(std::span<const float> column, std::span<const float> importance,
                         std::span<uint16_t> scales, uint8_t* pairs) {
  std::array<float, kLpbqBlock> even{};
  even.fill(1);
  const auto [unit, widest] = LpbqGridOf(column);
  ChannelError total{};
  for (int64_t index = 0; index < std::ssize(scales); ++index) {
    const std::span block = column.subspan(index * kLpbqBlock, kLpbqBlock);
    const float* own = importance.empty() ? even.data() : &importance[index * kLpbqBlock];
    const int most = std::min(static_cast<int>(UnclippedScale(block) / unit) + 2, kLpbqMultiples);
    std::pair best = {HUGE_VALF, unit * kLpbqMultiples};
    for (int multiple = std::max(most - 3, 1); multiple <= most && index != widest; ++multiple) {
      const float scale = unit * static_cast<float>(multiple);
      best = std::min(best, {BlockLoss(block.data(), own, scale), scale});
    }
    scales[index] = FloatToBf16(best.second);
    const ChannelError error = RoundChannel(block, best.second, pairs + index * kLpbqBlock / 2);
    total.squared_error += error.squared_error;
    total.squared_size += error.squared_size;
  }
  return total;
}

bool IsOnLpbqGrid(std::span<const float> scales) {
  const float unit = std::ranges::max(scales) / kLpbqMultiples;
  return unit > 0 && std::ranges::all_of(scales, [unit](float scale) {
           return scale > unit / 2 && std::abs(std::remainder(scale, unit)) < 0.02F * unit;
         });
}

}  // namespace npuc
