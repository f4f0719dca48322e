#pragma once

#include <map>

#include "ir/tensor.h"

namespace npuc {

// A tensor in memory, as a model takes and gives it.
struct Array {
  // `dtype` is fp32, fp16 or bf16, and the values are rounded to it.
  static Array OfFloats(DType dtype, Tensor::Dims dims, std::span<const float> values);
  // `dtype` is an integer type, or bool.
  static Array OfInts(DType dtype, Tensor::Dims dims, std::span<const int64_t> values);

  static StatusOr<Array> Read(const Tensor& tensor);

  bool operator==(const Array&) const = default;
  // Each is empty for an array of another type.
  std::vector<float> Floats() const;
  std::vector<int64_t> Ints() const;
  // Unchanged unless it is of floats.
  Array RoundedTo(DType other) const;
  size_t width() const { return dims.empty() ? 1 : dims.back(); }

  DType dtype = DType::kUnknown;
  Tensor::Dims dims;
  std::string bytes;
};

using Arrays = std::map<std::string, Array>;

// Arrays of one type, side by side on their last axis.
Array JoinColumns(std::span<const Array> parts);

}  // namespace npuc
