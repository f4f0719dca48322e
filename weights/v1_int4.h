// The "v1-int4" weight layout, which the v1 matmul kernels of AMD's DynamicDispatch read.
// docs/bundle.md describes its bytes.
#pragma once

#include "weights/quantized_matrix.h"

namespace npuc::v1_int4 {

inline constexpr std::string_view kName = "v1-int4";

// Blocks must be made of whole tiles.
bool SupportsBlockSize(int64_t block_size);

// The rows of a tile, which is also the group number in the name of the kernel.
inline int64_t TileRows(int64_t block_size) { return block_size < 128 ? 32 : 128; }

// The least shape that the layout can pad such a matrix to.
KernelShape SmallestShape(int64_t k, int64_t n, int64_t block_size);

uint64_t PackedSize(KernelShape kernel, int64_t block_size);

// The matrix as a lazy int8 blob. `kernel` is at least the smallest shape, and of whole tiles.
Tensor Pack(const QuantizedMatrix& matrix, KernelShape kernel);

}  // namespace npuc::v1_int4
