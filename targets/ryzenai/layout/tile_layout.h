// The tiled weight layouts that AMD's matmul kernels read. docs/4-reference/operators.md describes
// their bytes.
#pragma once

#include "weights/formats/quantized_matrix.h"

namespace npuc::ryzenai {

// The size of the NPU kernel that multiplies by a matrix, and so the size that it is padded to.
struct KernelShape {
  int64_t k = 0;
  int64_t n = 0;

  auto operator<=>(const KernelShape&) const = default;
};

// The rows of a tile, which is also the group number in the name of the kernel.
inline int64_t TileRows(int64_t block_size) { return block_size % 128 == 0 ? 128 : 32; }

struct TileLayout {
  std::string_view name;
  // Whether quants and zero points are stored as ONNX's value - 8, rather than as they are.
  bool is_signed;
  // The number of slots before a strip's weights, for tiles of 32 rows. Tiles of 128 rows have a
  // single leading slot.
  int64_t leading_slots_at_32;
  // Whether a kernel may be a single tile wide. All other kernels are whole strips of two tiles.
  bool has_single_tile_kernels;

  // Whether a kernel of this shape is made of whole tiles and strips.
  bool Fits(KernelShape kernel, int64_t block_size) const;
  // The least shape that a K x N matrix can be padded to.
  KernelShape SmallestShape(int64_t k, int64_t n, int64_t block_size) const;
  uint64_t PackedSize(KernelShape kernel, int64_t block_size) const;

  // The matrix as a lazy int8 blob. `kernel` must fit the layout, and hold the matrix.
  Tensor Pack(const QuantizedMatrix& matrix, KernelShape kernel) const;
};

inline constexpr TileLayout kV1Int4{.name = "v1-int4",
                                    .is_signed = true,
                                    .leading_slots_at_32 = 1,
                                    .has_single_tile_kernels = false};
inline constexpr TileLayout kV2Uint4{.name = "v2-uint4",
                                     .is_signed = false,
                                     .leading_slots_at_32 = 2,
                                     .has_single_tile_kernels = true};

}  // namespace npuc::ryzenai
