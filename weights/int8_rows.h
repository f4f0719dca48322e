#pragma once

#include "ir/tensor.h"

namespace npuc {

// A matrix whose element (i, j) is values(i, j) * scales(i).
struct Int8Rows {
  Tensor values;  // int8 [rows, columns]
  Tensor scales;  // float [rows, 1]
};

// A matrix of floats, lazily rounded so that the largest magnitude of each row becomes 127.
// `scale_dtype` is fp32 or fp16.
Int8Rows RoundRowsToInt8(const Tensor& matrix, DType scale_dtype);

}  // namespace npuc
