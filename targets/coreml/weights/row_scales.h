// A scale for each output channel, so that one small palette suits all channels of a matrix. All
// tensors here are fp16, and lazy.
#pragma once

#include "ir/tensor.h"

namespace npuc::coreml {

// The root mean square of each row, or more if the row has an outlier, as [rows, 1]. Never 0.
Tensor RowScalesOf(const Tensor& matrix);

Tensor RowsTimes(const Tensor& matrix, const Tensor& scales);
Tensor RowsOver(const Tensor& matrix, const Tensor& scales);

}  // namespace npuc::coreml
