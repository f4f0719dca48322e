// Lazy views of elements with few bits. Those of 4 or 6 bits stand in one stream of bits, the low
// ones first. Packing and unpacking leave a tensor of bytes as it is.
#pragma once

#include "ir/tensor.h"

namespace npuc {

// `bytes` is of uint8, and each element fits `dtype`.
Tensor Packed(const Tensor& bytes, DType dtype);

// The same elements, as int8 or uint8.
Tensor Unpacked(const Tensor& fields);

// `words` is an int32 matrix, each row of which is a stream of unsigned fields of 2 to 8 `bits`.
// The result is uint8, with the first `columns` fields of each row. `adds_one` adds 1 to each
// field, and a carry goes on to the next field of the same word.
Tensor FieldsOfWords(const Tensor& words, int bits, int64_t columns, bool adds_one = false);

// The same bytes, lazily, with the highest bit of each `bits` flipped. That turns values with a
// zero point of 2^(bits - 1) into signed ones, and back.
Tensor WithSignsFlipped(const Tensor& tensor, int bits);

}  // namespace npuc
