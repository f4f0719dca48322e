// Reads a tiled blob back by the formulas of docs/4-reference/operators.md. It shares no
// code with the packer in layout/, so that a fault there cannot hide itself.
#pragma once

#include "targets/ryzenai/layout/tile_layout.h"

namespace npuc::ryzenai {

struct TiledMatrix {
  const TileLayout* layout;
  Tensor blob;
  KernelShape kernel;
  int64_t k;
  int64_t n;
  int64_t block_size;
};

// The matrix without its padding and its bias, lazily, with fp32 scales. The blob must have the
// size of its kernel, and the kernel must hold the matrix.
QuantizedMatrix ReadTiles(const TiledMatrix& tiled);

// The matrix's bias, as bf16.
StatusOr<Tensor> ReadTileBias(const TiledMatrix& tiled);

}  // namespace npuc::ryzenai
