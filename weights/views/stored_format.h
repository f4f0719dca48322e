// How weights were stored before a front end made floats of them, for the report.
#pragma once

#include "ir/tensor.h"

namespace npuc {

Tensor WithStoredFormat(const Tensor& tensor, std::string format);

Tensor WithoutStoredFormat(const Tensor& tensor);

// The storage format recorded for the tensor or its transposition, such as "Q6_K". If none was
// recorded, the element type.
std::string StoredFormat(const Tensor& tensor);
// Whether a StoredFormat() is other than a type of float.
bool IsQuantizedFormat(std::string_view format);

}  // namespace npuc
