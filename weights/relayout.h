#pragma once

#include "ir/tensor.h"

namespace npuc {

// A matrix of 4-bit elements as MatMulNBits stores its operands: a row for each of N columns,
// padded with zeros to `row_length` elements, which is even. With `transpose`, those are the
// source's columns. The elements become unsigned (signed ones get 8 added), and are given as uint8
// pairs.
Tensor Relayout(const Tensor& matrix, bool transpose, int64_t row_length);

}  // namespace npuc
