#pragma once

#include <functional>

#include "weights/formats/quantized_matrix.h"
#include "weights/quantize/quantize_blocks.h"

namespace npuc {

inline constexpr int64_t kQuantizerBlockSizes[] = {32, 64, 128};

// The L2 norm of the quantization error, relative to the matrix's norm. It is measured while
// quantizing, so it is nullopt until the whole result has been read.
using QuantizationError = std::function<std::optional<double>()>;

struct Quantization {
  QuantizedMatrix matrix;
  QuantizationError error;
};

// Whether reading the tensor would run the quantizer, and so read a whole matrix of floats.
bool IsYetToBeQuantized(const Tensor& tensor);

// A K x N matrix of floats, lazily as 4-bit blocks. Each block gets the range with
// the least squared error among several, and a scale that bf16 and fp16 both hold exactly.
// `importance` weights the errors with a positive number for each row, unless it is empty.
Quantization Quantize(const Tensor& matrix, BlockFormat format, DType scale_dtype,
                      std::span<const float> importance = {});

}  // namespace npuc
