// The inner loops. They read the two weight formats from their published descriptions, and share
// nothing with the packer that they are there to check.
#pragma once

#include <cstddef>
#include <cstdint>

namespace npuc::ops {

inline constexpr size_t kStripWidth = 64;
// The most rows of activations that MultiplyStrip takes at once.
inline constexpr size_t kMostRows = 192;

// 64 columns of a packed blob: a slot with the bias, and from `first_slot` on, slots of `tile_rows`
// rows each.
struct TiledStrip {
  const uint8_t* bytes;
  size_t tile_rows;
  size_t depth;
  size_t first_slot;
  // 1 for a kernel of 32 columns, whose results then come twice.
  size_t tiles_per_slot;
  // Whether nibbles count from -8, rather than from 0.
  bool is_signed;
};

// A matrix as MatMulNBits stores it, with fp16 scales.
struct PlainMatrix {
  const uint8_t* quants;
  const uint8_t* scales;
  const uint8_t* zero_points;
  size_t blocks;
  size_t block_size;
};

struct VectorKernels {
  // y[rows][64] = x[rows][depth] * strip + bias.
  void (*multiply_strip)(const TiledStrip& strip, const float* x, size_t rows, float* y);

  // How many floats `spread_row` writes.
  size_t (*spread_size)(const PlainMatrix& matrix);
  // Reorders a row of `depth` activations for `multiply_columns`.
  void (*spread_row)(const PlainMatrix& matrix, const float* x, size_t depth, float* spread);
  // y[i] = x * column (first + i). `scratch` has room for 2 * blocks + 64 floats.
  void (*multiply_columns)(const PlainMatrix& matrix, const float* spread, size_t first,
                           size_t count, float* scratch, float* y);

  void (*widen_fp16)(const uint16_t* from, size_t count, float* to);
  // scores[i] = query . keys[i], for vectors of `size`.
  void (*score)(const float* query, const float* keys, size_t count, size_t size, float* scores);
  // out = the sum of weights[i] * values[i].
  void (*blend)(const float* weights, const float* values, size_t count, size_t size, float* out);
};

// The widest that this processor runs. NPUC_OPS_PORTABLE=1 asks for the narrowest.
const VectorKernels& Kernels();

}  // namespace npuc::ops
