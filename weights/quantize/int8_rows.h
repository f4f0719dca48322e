#pragma once

#include <numeric>

#include "weights/quantize/quantize.h"

namespace npuc {

// A matrix of values times scales. Each scale of a row serves an equal run of the row's values.
struct Int8Rows {
  Tensor values;  // int8 [rows, columns]
  Tensor scales;  // float [rows, runs]
};

// A matrix of floats, lazily rounded so that the largest magnitude of each row becomes 127.
// `scale_dtype` is fp32 or fp16.
Int8Rows RoundRowsToInt8(const Tensor& matrix, DType scale_dtype);

// MatMulNBits has no smaller blocks.
inline constexpr int64_t kSmallestInt8Block = 16;
// The blocks of a column of `k` weights.
inline int64_t Int8BlockSize(int64_t k) { return std::gcd(k, 128); }

// A K x N matrix of floats, rounded in that way column by column, as the operands of an 8-bit
// MatMulNBits with no zero points. Scales are exact in fp16. K is a multiple of kSmallestInt8Block.
// Blocks of at most `own_scales` weights each have their own scale; with 0, all repeat their
// column's.
Quantization QuantizeToInt8(const Tensor& matrix, DType scale_dtype, int64_t own_scales = 0);

}  // namespace npuc
