#include "ir/analysis/dense.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>

#include "support/half.h"

namespace npuc {
namespace {

// 2^63 stands for the largest int64, which is how a Slice says "to the end".
int64_t Saturated(double value) {
  if (value >= 0x1p63) return std::numeric_limits<int64_t>::max();
  return value >= -0x1p63 ? static_cast<int64_t>(value) : std::numeric_limits<int64_t>::min();
}

template <typename Stored>
std::string Encode(const std::vector<double>& values) {
  const std::vector<Stored> stored(values.begin(), values.end());
  return {reinterpret_cast<const char*>(stored.data()), stored.size() * sizeof(Stored)};
}

template <typename Stored>
std::vector<double> Decode(const std::string& bytes) {
  std::vector<Stored> stored(bytes.size() / sizeof(Stored));
  std::ranges::copy(AsBytes(bytes), WritableBytes(stored).begin());
  return {stored.begin(), stored.end()};
}

std::optional<double> WholeWithin(double value, double least, double greatest) {
  value = std::trunc(value);
  return value >= least && value <= greatest ? std::optional(value + 0) : std::nullopt;
}

}  // namespace

int64_t ElementCount(std::span<const int64_t> dims) {
  return std::reduce(dims.begin(), dims.end(), int64_t{1}, std::multiplies());
}

Ints RowMajorStrides(const Ints& dims) {
  Ints strides(dims.size());
  std::exclusive_scan(dims.rbegin(), dims.rend(), strides.rbegin(), int64_t{1}, std::multiplies());
  return strides;
}

std::optional<double> RoundedTo(DType dtype, double value) {
  switch (dtype) {
    case DType::kFloat64:
      return value;
    case DType::kFloat32:
      return static_cast<float>(value);
    case DType::kFloat16:
      return Fp16ToFloat(FloatToFp16(static_cast<float>(value)));
    case DType::kBfloat16:
      return Bf16ToFloat(FloatToBf16(static_cast<float>(value)));
    case DType::kBool:
      return value != 0;
    case DType::kUint8:
      return WholeWithin(value, 0, UINT8_MAX);
    case DType::kInt32:
      return WholeWithin(value, INT32_MIN, INT32_MAX);
    case DType::kInt64:
      return WholeWithin(value, 1 - 0x1p53, 0x1p53 - 1);
    default:
      return std::nullopt;
  }
}

bool Dense::CanHold(DType dtype) { return RoundedTo(dtype, 0).has_value(); }

std::optional<Dense> Dense::Of(const Tensor& tensor) {
  constexpr int64_t kMostPlainBytes = 64;
  const DType dtype = tensor.dtype();
  if (!CanHold(dtype) || (dtype == DType::kUint8 && tensor.element_count() > kMostPlainBytes)) {
    return std::nullopt;
  }
  Dense dense{dtype, tensor.dims()};
  if (const auto floats = tensor.SmallFloats()) {
    dense.values.assign(floats->begin(), floats->end());
  } else if (const auto integers = tensor.SmallInts()) {
    dense.values.assign(integers->begin(), integers->end());
    if (dense.integers() != *integers) return std::nullopt;
  } else if (const auto bytes = tensor.SmallBytes()) {
    dense.values = dtype == DType::kFloat64 ? Decode<double>(*bytes) : Decode<uint8_t>(*bytes);
  }
  if (std::ssize(dense.values) != tensor.element_count()) return std::nullopt;
  return dense;
}

Tensor Dense::ToTensor() const {
  if (dtype == DType::kInt64) return Tensor::FromInts(dims, integers());
  if (IsActivationType(dtype)) {
    return Tensor::FromFloats(dtype, dims, std::vector<float>(values.begin(), values.end()));
  }
  return Tensor::FromBytes(dtype, dims,
                           dtype == DType::kFloat64 ? Encode<double>(values)
                           : dtype == DType::kInt32 ? Encode<int32_t>(values)
                                                    : Encode<uint8_t>(values));
}

Ints Dense::integers() const {
  Ints result(values.size());
  std::ranges::transform(values, result.begin(), Saturated);
  return result;
}

std::vector<double> Dense::Strided(int64_t start, const Ints& strides, const Ints& shape) const {
  std::vector<double> result(ElementCount(shape));
  Ints index(shape.size());
  for (double& element : result) {
    element = values[start];
    for (size_t axis = shape.size(); axis-- > 0;) {
      start += strides[axis];
      if (++index[axis] < shape[axis]) break;
      start -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return result;
}

std::optional<std::vector<double>> Dense::BroadcastTo(const Ints& shape) const {
  if (dims == shape) return values;
  if (dims.size() > shape.size()) return std::nullopt;
  Ints padded(shape.size() - dims.size(), 1);
  padded.insert(padded.end(), dims.begin(), dims.end());
  Ints strides = RowMajorStrides(padded);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (padded[axis] != shape[axis] && padded[axis] != 1) return std::nullopt;
    if (padded[axis] == 1) strides[axis] = 0;
  }
  return Strided(0, strides, shape);
}

}  // namespace npuc
