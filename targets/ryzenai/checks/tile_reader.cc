#include "targets/ryzenai/checks/tile_reader.h"

#include "support/half.h"
#include "weights/rows.h"

namespace npuc::ryzenai {

namespace {

// The sizes within a strip of 64 columns.
struct Strip {
  int64_t rows;
  int64_t tile_bytes;
  // The slots before the first weights.
  int64_t leading;
  int64_t tiles_in_slot;
  int64_t bytes = 0;
};

Strip StripOf(const TiledMatrix& tiled) {
  const int64_t rows = tiled.block_size % 128 == 0 ? 128 : 32;
  Strip strip{rows, 16 * rows + 128, rows == 32 ? tiled.layout->leading_slots_at_32 : 1,
              tiled.kernel.n == 32 ? 1 : 2};
  strip.bytes = (tiled.kernel.k / rows + strip.leading) * strip.tiles_in_slot * strip.tile_bytes;
  return strip;
}

}  // namespace

StatusOr<QuantizedMatrix> ReadTiles(const TiledMatrix& tiled) {
  const auto& [layout, blob, kernel, k, n, block_size] = tiled;
  const auto [rows, tile_bytes, leading, tiles_in_slot, strip_bytes] = StripOf(tiled);
  const int64_t blocks = CeilDiv(k, block_size);
  const int64_t height = std::min(blocks * block_size, kernel.k);

  std::string quants(n * blocks * block_size / 2, '\0');
  std::string zero_points(n * CeilDiv(blocks, 2), '\0');
  std::vector<float> scales(n * blocks);
  const auto put = [](std::string& pairs, int64_t index, int nibble) {
    pairs[index / 2] = static_cast<char>(pairs[index / 2] | nibble << index % 2 * 4);
  };

  std::vector<uint8_t> strip;
  for (int64_t column = 0; column < n; ++column) {
    if (column % 64 == 0) {
      ABSL_ASSIGN_OR_RETURN(strip,
                            ReadElements<uint8_t>(blob, column / 64 * strip_bytes, strip_bytes));
    }
    const int64_t c = column % 32;
    const auto nibble_at = [&, flip = layout->is_signed ? 8 : 0](int64_t byte) {
      return (strip[byte] >> column % 2 * 4 & 15) ^ flip;
    };
    for (int64_t top = 0; top < height; top += rows) {
      const int64_t tile = ((leading + top / rows) * tiles_in_slot + column / 32 % 2) * tile_bytes;
      for (int64_t row = 0; row < rows; ++row) {
        put(quants, column * blocks * block_size + top + row,
            nibble_at(tile + c / 8 * 4 * rows + 4 * row + c % 8 / 2));
      }
      if (top % block_size != 0) continue;
      const int64_t block = top / block_size;
      const int64_t scale = tile + 16 * rows + 64 + 2 * c;
      put(zero_points, column * RoundUp(blocks, 2) + block, nibble_at(tile + 16 * rows + c / 2));
      scales[column * blocks + block] = Bf16ToFloat(strip[scale] | strip[scale + 1] << 8);
    }
  }
  return QuantizedMatrix{
      k,
      n,
      block_size,
      Tensor::FromBytes(DType::kUint8, {n, blocks, block_size / 2}, std::move(quants)),
      Tensor::FromFloats(DType::kFloat32, {n, blocks}, scales),
      Tensor::FromBytes(DType::kUint8, {n, CeilDiv(blocks, 2)}, std::move(zero_points))};
}

StatusOr<Tensor> ReadTileBias(const TiledMatrix& tiled) {
  const Strip strip = StripOf(tiled);
  std::vector<Tensor> parts;
  for (int64_t column = 0; column < tiled.n; column += 32) {
    const int64_t start = column / 64 * strip.bytes + column / 32 % 2 * strip.tile_bytes;
    parts.push_back(tiled.blob.Slice(start, 2 * std::min<int64_t>(32, tiled.n - column)));
  }
  return Tensor::Concat({2 * tiled.n}, parts).Viewed(DType::kBfloat16, {tiled.n});
}

}  // namespace npuc::ryzenai
