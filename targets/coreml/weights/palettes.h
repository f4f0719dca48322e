#pragma once

#include "weights/quantize/quantize.h"

namespace npuc {

// A matrix in which each weight is an index into the palette of its group of rows.
struct Palettes {
  Tensor indices;  // uint4, uint6 or uint8 [rows, columns]
  Tensor entries;  // fp16 [groups, 1, 2^bits, 1]
};

struct Palettization {
  Palettes palettes;
  QuantizationError error;
};

// Palettizes an fp16 matrix lazily with k-means. `group_rows` must divide the row count. A group is
// read twice: once to count each fp16 value, and once to look up the indices.
Palettization Palettize(const Tensor& matrix, int bits, int64_t group_rows);

// The one palette whose entries are -8 to 7.
Tensor EvenPalette();

// The fp16 matrix that they stand for, lazily.
Tensor Depalettized(const Palettes& palettes);

}  // namespace npuc
