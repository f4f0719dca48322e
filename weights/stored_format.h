// How weights were stored before a front end made floats of them, for the report.
#pragma once

#include "ir/tensor.h"

namespace npuc {

Tensor WithStoredFormat(const Tensor& tensor, std::string format);

// What the tensor or its transposition was given, such as "Q6_K"; else its element type.
std::string StoredFormat(const Tensor& tensor);

}  // namespace npuc
