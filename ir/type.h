// Element types and symbolic shapes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace npuc {

// Numbered as in ONNX. The types that need no name here are still valid values.
enum class DType : uint8_t {
  kUnknown = 0,
  kFloat32 = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt32 = 6,
  kInt64 = 7,
  kString = 8,
  kBool = 9,
  kFloat16 = 10,
  kFloat64 = 11,
  kBfloat16 = 16,
  kUint4 = 21,
  kInt4 = 22,
  // Not an ONNX type: an index into a palette of 64 entries.
  kUint6 = 255,
};

// kUnknown for a number that ONNX does not define.
DType DTypeFromOnnx(int64_t number);
// 0 for strings and for kUnknown.
int BitWidth(DType dtype);
std::string_view Name(DType dtype);
// fp32, fp16 or bf16.
bool IsActivationType(DType dtype);
// Whether `to` holds every value of `from` exactly.
bool HoldsExactly(DType to, DType from);

// One dimension: a number, a named symbol, or unknown.
class Dim {
 public:
  Dim() = default;
  Dim(int64_t size) : size_(size) {}  // NOLINT(google-explicit-constructor)
  // Each name is stored once, for as long as the process lives.
  static Dim Symbol(std::string_view name);

  bool is_static() const { return size_ >= 0; }
  bool is_unknown() const { return !is_static() && !symbol_; }
  // Negative unless static.
  int64_t size() const { return size_; }
  const std::string& symbol() const;

  bool operator==(const Dim&) const = default;

 private:
  int64_t size_ = -1;
  const std::string* symbol_ = nullptr;
};

using Shape = std::vector<Dim>;

// A tensor's element type and shape, as far as they are known. Values that are not tensors, such as
// sequences, have an unknown type.
struct Type {
  DType dtype = DType::kUnknown;
  std::optional<Shape> shape;

  // -1 if unknown.
  int rank() const { return shape ? static_cast<int>(shape->size()) : -1; }
  // A negative axis counts from the end. An axis out of range gives an unknown dimension.
  Dim dim(int axis) const;

  // Nothing unless every dimension is a number.
  std::optional<std::vector<int64_t>> static_dims() const;

  Type As(DType other) const { return {other, shape}; }
  // A copy with `dim` on `axis`. An axis out of range changes nothing.
  Type WithDim(int axis, Dim dim) const;
  // A copy of this type whose unknown parts are taken from `other`.
  Type FilledFrom(const Type& other) const;

  bool operator==(const Type&) const = default;
};

// "f16[batch,seq,128]".
std::string ToString(const Type& type);
std::string ToString(std::span<const int64_t> dims);

}  // namespace npuc
