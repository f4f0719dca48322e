#include "exec/array.h"

#include <absl/strings/resize_and_overwrite.h>

#include <cstring>

#include "support/half.h"

namespace npuc {

Array Array::OfFloats(DType dtype, Tensor::Dims dims, std::span<const float> values) {
  return *Read(Tensor::FromFloats(dtype, std::move(dims), values));
}

Array Array::OfInts(DType dtype, Tensor::Dims dims, std::span<const int64_t> values) {
  Array array{dtype, std::move(dims)};
  for (const int64_t& value : values) {
    array.bytes.append(reinterpret_cast<const char*>(&value), std::min(BitWidth(dtype) / 8, 8));
  }
  return array;
}

StatusOr<Array> Array::Read(const Tensor& tensor) {
  Array array{tensor.dtype(), tensor.dims()};
  absl::StringResizeAndOverwrite(array.bytes, tensor.byte_size(),
                                 [](char* /*bytes*/, size_t size) { return size; });
  ABSL_RETURN_IF_ERROR(tensor.Read(0, WritableBytes(array.bytes)));
  return array;
}

std::vector<float> Array::Floats() const {
  if (!IsActivationType(dtype)) return {};
  std::vector<float> values(bytes.size() * 8 / BitWidth(dtype));
  for (size_t i = 0; i < values.size(); ++i) {
    if (dtype == DType::kFloat32) {
      std::memcpy(&values[i], &bytes[4 * i], 4);
      continue;
    }
    uint16_t bits = 0;
    std::memcpy(&bits, &bytes[2 * i], 2);
    values[i] = dtype == DType::kFloat16 ? Fp16ToFloat(bits) : Bf16ToFloat(bits);
  }
  return values;
}

std::vector<int64_t> Array::Ints() const {
  const auto widened = [&]<typename T>(T /*type*/) {
    std::vector<T> values(bytes.size() / sizeof(T));
    std::ranges::copy(bytes, WritableBytes(values).begin());
    return std::vector<int64_t>(values.begin(), values.end());
  };
  if (dtype == DType::kInt32) return widened(int32_t{});
  return dtype == DType::kInt64 ? widened(int64_t{}) : std::vector<int64_t>();
}

Array Array::RoundedTo(DType other) const {
  const bool converts = dtype != other && IsActivationType(dtype) && IsActivationType(other);
  return converts ? OfFloats(other, dims, Floats()) : *this;
}

Array JoinColumns(std::span<const Array> parts) {
  if (parts.size() == 1) return parts[0];
  Array joined{parts[0].dtype, parts[0].dims};
  const size_t element = BitWidth(joined.dtype) / 8;
  const size_t rows = parts[0].bytes.size() / std::max<size_t>(element * parts[0].width(), 1);
  for (const Array& part : parts.subspan(1)) joined.dims.back() += part.dims.back();
  for (size_t row = 0; row < rows; ++row) {
    for (const Array& part : parts) {
      joined.bytes.append(part.bytes, row * part.width() * element, part.width() * element);
    }
  }
  return joined;
}

}  // namespace npuc
