// The inner loop of the tile packer.
#pragma once

#include <cstdint>

namespace npuc::ryzenai::tiles {

inline constexpr int64_t kStripColumns = 64;
inline constexpr int64_t kTileColumns = 32;

constexpr int64_t TileBytes(int64_t rows) { return 16 * rows + 128; }

// 64 columns of a QuantizedMatrix, with the scales in bf16.
struct Strip {
  const uint8_t* quants;
  const uint8_t* zero_points;
  const uint16_t* scales;
  int64_t blocks;
  int64_t block_size;
  // Each pair of quants or zero points is stored XOR this mask.
  uint8_t flip;
};

// Writes every byte of the strip's weight tiles: two for each `rows` rows.
void TileStrip(const Strip& strip, int64_t rows, uint8_t* out);

}  // namespace npuc::ryzenai::tiles
