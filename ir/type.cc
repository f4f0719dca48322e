#include "ir/type.h"

#include <absl/base/no_destructor.h>
#include <absl/container/node_hash_set.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <array>
#include <mutex>

namespace npuc {
namespace {

struct DTypeInfo {
  std::string_view name;
  int bits;
};

constexpr auto kDTypes = std::to_array<DTypeInfo>({
    {"?", 0},          {"f32", 32},  {"u8", 8},     {"i8", 8},         {"u16", 16},
    {"i16", 16},       {"i32", 32},  {"i64", 64},   {"string", 0},     {"bool", 8},
    {"f16", 16},       {"f64", 64},  {"u32", 32},   {"u64", 64},       {"c64", 64},
    {"c128", 128},     {"bf16", 16}, {"f8e4m3", 8}, {"f8e4m3fnuz", 8}, {"f8e5m2", 8},
    {"f8e5m2fnuz", 8}, {"u4", 4},    {"i4", 4},     {"f4e2m1", 4},     {"f8e8m0", 8},
    {"u2", 2},         {"i2", 2},    {"f6e2m3", 6}, {"f6e3m2", 6},
});

DTypeInfo InfoOf(DType dtype) {
  return dtype == DType::kUint6 ? DTypeInfo{"u6", 6} : kDTypes[static_cast<size_t>(dtype)];
}

}  // namespace

DType DTypeFromOnnx(int64_t number) {
  return number > 0 && number < std::ssize(kDTypes) ? static_cast<DType>(number) : DType::kUnknown;
}

int BitWidth(DType dtype) { return InfoOf(dtype).bits; }

std::string_view Name(DType dtype) { return InfoOf(dtype).name; }

bool IsActivationType(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat16 || dtype == DType::kBfloat16;
}

bool HoldsExactly(DType to, DType from) {
  if (from == DType::kUnknown) return false;
  if (to == from) return true;
  if (to == DType::kFloat32 || to == DType::kFloat64) return IsActivationType(from);
  return to == DType::kInt64 && from == DType::kInt32;
}

Dim Dim::Symbol(std::string_view name) {
  Dim dim;
  if (name.empty()) return dim;
  static std::mutex mutex;
  static absl::NoDestructor<absl::node_hash_set<std::string>> names;
  const std::scoped_lock lock(mutex);
  dim.symbol_ = &*names->lazy_emplace(name, [&](const auto& make) { make(name); });
  return dim;
}

const std::string& Dim::symbol() const {
  static const std::string none;
  return symbol_ ? *symbol_ : none;
}

Dim Type::dim(int axis) const {
  if (axis < 0) axis += rank();
  return shape && axis >= 0 && axis < rank() ? (*shape)[axis] : Dim();
}

std::optional<std::vector<int64_t>> Type::static_dims() const {
  if (!shape) return std::nullopt;
  std::vector<int64_t> dims;
  for (const Dim& each : *shape) {
    if (!each.is_static()) return std::nullopt;
    dims.push_back(each.size());
  }
  return dims;
}

Type Type::WithDim(int axis, Dim dim) const {
  Type result = *this;
  if (axis < 0) axis += rank();
  if (result.shape && axis >= 0 && axis < rank()) (*result.shape)[axis] = dim;
  return result;
}

Type Type::FilledFrom(const Type& other) const {
  Type result{dtype == DType::kUnknown ? other.dtype : dtype, shape ? shape : other.shape};
  if (!result.shape || result.rank() != other.rank()) return result;
  for (int axis = 0; axis < result.rank(); ++axis) {
    Dim& own = (*result.shape)[axis];
    const Dim offered = other.dim(axis);
    if (own.is_unknown() || (!own.is_static() && offered.is_static())) own = offered;
  }
  return result;
}

std::string ToString(const Type& type) {
  if (!type.shape) return absl::StrCat(Name(type.dtype), "[*]");
  const auto append = [](std::string* out, const Dim& dim) {
    if (dim.is_static()) {
      absl::StrAppend(out, dim.size());
    } else {
      absl::StrAppend(out, dim.is_unknown() ? "?" : dim.symbol());
    }
  };
  return absl::StrCat(Name(type.dtype), "[", absl::StrJoin(*type.shape, ",", append), "]");
}

std::string ToString(std::span<const int64_t> dims) {
  return absl::StrCat("[", absl::StrJoin(dims, ","), "]");
}

}  // namespace npuc
