// Quantized weights as the fp32 values that they stand for, lazily.
#pragma once

#include "weights/formats/quantized_matrix.h"

namespace npuc {

// The K x N matrix of any MatMulNBits: its values have `bits` bits, its zero points may be floats,
// and `group_index` may say which block's scale each row has.
Tensor Dequantized(const QuantizedMatrix& matrix, int64_t bits,
                   const std::optional<Tensor>& group_index);

// (value - zero point) * scale, for a matrix of values and matrices of scales and optionally of
// zero points. Each scale and zero point serves a tile of `tile_rows` x `tile_columns` values, and
// the last tiles may be smaller. Values and zero points are int8, uint8 or fp32.
Tensor DequantizedTiles(const Tensor& values, const Tensor& scales,
                        const std::optional<Tensor>& zero_points, int64_t tile_rows,
                        int64_t tile_columns);

// `floats` + `offset`, for a tensor of fp32.
Tensor Shifted(const Tensor& floats, float offset);

}  // namespace npuc
