#pragma once

#include "ir/attributes.h"

namespace npuc {

// A small tensor whose elements are in memory. Every element is held exactly, whatever the tensor's
// type.
struct Dense {
  // Nothing for weights that are large or quantized, and for integers that a double cannot hold.
  static std::optional<Dense> Of(const Tensor& tensor);
  static bool CanHold(DType dtype);

  Tensor ToTensor() const;
  Ints integers() const;
  int rank() const { return static_cast<int>(dims.size()); }

  // The elements at `start + index . strides`, for every index of a tensor of `shape`.
  std::vector<double> Strided(int64_t start, const Ints& strides, const Ints& shape) const;
  // Nothing if the dimensions do not broadcast to `shape`.
  std::optional<std::vector<double>> BroadcastTo(const Ints& shape) const;

  DType dtype;
  Ints dims;
  std::vector<double> values;
};

int64_t ElementCount(std::span<const int64_t> dims);
Ints RowMajorStrides(const Ints& dims);

// The value of `dtype` that a Cast gives. Nothing if ONNX leaves that open, or a double cannot say.
std::optional<double> RoundedTo(DType dtype, double value);

}  // namespace npuc
