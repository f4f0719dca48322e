#include "targets/openvino/ir/weight_forms.h"

namespace npuc::openvino {
namespace {

Value* Converted(const Value* value, std::string_view type) {
  const Node* convert = ProducerIf(value, "Convert");
  return convert && convert->attributes.String("destination_type") == type ? convert->input(0)
                                                                           : nullptr;
}

bool IsConstant(const Value* value, DType dtype, int rank) {
  return value && value->initializer() && value->type.dtype == dtype &&
         value->type.rank() == rank && value->initializer()->element_count() > 0;
}

}  // namespace

std::optional<WeightForm> WeightForm::Of(const Value* matrix) {
  Value* narrow = Converted(matrix, "f32");
  if (IsConstant(narrow, DType::kFloat16, 2)) return WeightForm{narrow};
  const Node* reshape = ProducerIf(narrow, "Reshape");
  const Node* product = ProducerIf(reshape ? reshape->input(0) : narrow, "Multiply");
  if (!product) return std::nullopt;
  const WeightForm found{Converted(product->input(0), "f16"), product->input(1)};
  const int rank = reshape ? 3 : 2;
  if (!(IsConstant(found.data, DType::kInt4, rank) || IsConstant(found.data, DType::kInt8, rank)) ||
      !IsConstant(found.scales, DType::kFloat16, rank) ||
      found.scales->type.shape != found.data->type.WithDim(-1, 1).shape) {
    return std::nullopt;
  }
  const Tensor* target = reshape ? reshape->input(1)->initializer() : nullptr;
  if (reshape && (!target || target->SmallInts() != Ints{found.n(), found.k()}))
    return std::nullopt;
  return found;
}

Value* WeightForm::Widen(Ops& ops) const {
  Value* narrow = scales ? ops.Add("Multiply", {ops.Convert(data, DType::kFloat16), scales}) : data;
  return ops.Convert(has_groups() ? ops.Reshape(narrow, {n(), k()}) : narrow, DType::kFloat32);
}

std::optional<BankForm> BankForm::Of(const Value* matrices) {
  const Node* product = ProducerIf(Converted(matrices, "f32"), "Multiply");
  if (!product) return std::nullopt;
  Value* integers = Converted(product->input(0), "f16");
  const BankForm found{integers ? integers : product->input(0), product->input(1)};
  const bool fits = IsConstant(found.data, integers ? DType::kInt4 : DType::kFloat16, 3) &&
                    IsConstant(found.scales, DType::kFloat16, 3) &&
                    found.scales->type.shape == found.data->type.WithDim(-1, 1).shape;
  return fits ? std::optional(found) : std::nullopt;
}

Value* BankForm::Widen(Ops& ops) const {
  Value* narrow = data->type.dtype == DType::kFloat16 ? data : ops.Convert(data, DType::kFloat16);
  return ops.Convert(ops.Add("Multiply", {narrow, scales}), DType::kFloat32);
}

}  // namespace npuc::openvino
