#include "weights/views/stored_format.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <array>

#include "weights/views/matrix_views.h"

namespace npuc {
namespace {

class Labelled final : public Recipe {
 public:
  Labelled(Tensor tensor, std::string format)
      : tensor_(std::move(tensor)), format_(std::move(format)) {}

  const Tensor& tensor() const { return tensor_; }
  const std::string& format() const { return format_; }
  Status Read(uint64_t offset, MutableBytes out) const override {
    return tensor_.Read(offset, out);
  }
  std::string Describe() const override { return tensor_.recipe().Describe(); }
  uint64_t granule() const override { return tensor_.recipe().granule(); }

 private:
  Tensor tensor_;
  std::string format_;
};

}  // namespace

Tensor WithStoredFormat(const Tensor& tensor, std::string format) {
  return {tensor.dtype(), tensor.dims(), std::make_shared<Labelled>(tensor, std::move(format))};
}

Tensor WithoutStoredFormat(const Tensor& tensor) {
  const auto* labelled = dynamic_cast<const Labelled*>(&tensor.recipe());
  return labelled ? labelled->tensor().Viewed(tensor.dtype(), tensor.dims()) : tensor;
}

bool IsQuantizedFormat(std::string_view format) {
  return std::ranges::none_of(
      std::array{DType::kFloat32, DType::kFloat16, DType::kBfloat16},
      [&](DType dtype) { return absl::EqualsIgnoreCase(format, Name(dtype)); });
}

std::string StoredFormat(const Tensor& tensor) {
  if (IsTransposed(tensor)) return StoredFormat(Transposed(tensor));
  const auto* labelled = dynamic_cast<const Labelled*>(&tensor.recipe());
  return labelled ? labelled->format() : std::string(Name(tensor.dtype()));
}

}  // namespace npuc
