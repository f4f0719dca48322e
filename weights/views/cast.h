#pragma once

#include <cmath>

#include "ir/tensor.h"

namespace npuc {

// `tensor`, lazily converted among fp32, fp16 and bf16, with ties rounded to even. Reading the
// result fails at an element that is not finite, or that `dtype` cannot hold.
Tensor CastFinite(const Tensor& tensor, DType dtype);

// The recipe of `tensor` before any widening to fp32. Two views of one stored tensor have the same.
const Recipe* StoredRecipeOf(const Tensor& tensor);

// The 16-bit floats that `tensor` widens to fp32, if that is all its recipe does.
std::optional<Tensor> NarrowOriginalOf(const Tensor& tensor);

// The check and rounding of CastFinite() for `tensor` times `factor`, in its own type.
Tensor Scaled(const Tensor& tensor, float factor);

// The same with a factor for each row (`axis` 0) or each column (`axis` 1) of a matrix.
Tensor ScaledAlong(const Tensor& matrix, int axis, std::vector<float> factors);

// Whether typical scales, times `factor`, stay in the range in which fp16 keeps its precision.
inline bool FitsFp16Scales(float factor) {
  return std::abs(factor) >= 0x1p-6F && std::abs(factor) <= 0x1p6F;
}

}  // namespace npuc
