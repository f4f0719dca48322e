#pragma once

#include "weights/quantize.h"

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

// An fp16 matrix, lazily with k-means palettes. `group_rows` divides its rows. A group is read
// twice: once to count how often each of fp16's values occurs, and once to look them up.
Palettization Palettize(const Tensor& matrix, int bits, int64_t group_rows);

// The fp16 matrix that they stand for, lazily.
Tensor Depalettized(const Palettes& palettes);

}  // namespace npuc
