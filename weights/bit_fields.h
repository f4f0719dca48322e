// Elements of 4 or 6 bits stand in one stream of bits, the low ones first. Both views are lazy, and
// leave a tensor of bytes as it is.
#pragma once

#include "ir/tensor.h"

namespace npuc {

// `bytes` is of uint8, and each element fits `dtype`.
Tensor Packed(const Tensor& bytes, DType dtype);

// The same elements, as int8 or uint8.
Tensor Unpacked(const Tensor& fields);

}  // namespace npuc
