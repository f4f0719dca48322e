#pragma once

#include <functional>

#include "weights/quantized_matrix.h"

namespace npuc {

inline constexpr int64_t kQuantizerBlockSizes[] = {32, 64, 128};

// The L2 size of what quantizing changed, relative to that of the matrix. It is measured on the
// way, so there is none until the whole result has been read.
using QuantizationError = std::function<std::optional<double>()>;

struct Quantization {
  QuantizedMatrix matrix;
  QuantizationError error;
};

// A K x N matrix of floats, lazily as 4-bit blocks with zero points. Each block gets the range with
// the least squared error among several, and a scale that bf16 and fp16 both hold exactly.
Quantization Quantize(const Tensor& matrix, int64_t block_size, DType scale_dtype);

}  // namespace npuc
