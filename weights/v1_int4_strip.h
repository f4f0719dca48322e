// The inner loop of the v1-int4 packer.
#pragma once

#include <cstdint>

namespace npuc::v1_int4 {

inline constexpr int64_t kStripColumns = 64;
inline constexpr int64_t kTileColumns = 32;
// Two values of 8. The layout stores value - 8, which is value XOR 8, so these become zeros.
inline constexpr uint8_t kZeroPair = 0x88;

constexpr int64_t TileBytes(int64_t rows) { return 16 * rows + 128; }

// 64 columns of a QuantizedMatrix, with the scales in bf16.
struct Strip {
  const uint8_t* quants;
  const uint8_t* zero_points;
  const uint16_t* scales;
  int64_t blocks;
  int64_t block_size;
};

// Writes every byte of the strip's weight tiles: two for each `rows` rows.
void TileStrip(const Strip& strip, int64_t rows, uint8_t* out);

}  // namespace npuc::v1_int4
