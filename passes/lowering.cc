#include "passes/lowering.h"

namespace npuc {

Attributes CastAvxTo(DType dtype) {
  return {{"to", static_cast<int64_t>(dtype)}, {"mladf_version", "v1"}};
}

Value* ZeroPointsOf(const Projection& projection, Draft& draft) {
  if (projection.zero_points()) return projection.zero_points();
  return draft.Constant(
      projection.weights()->name() + ".zero_points",
      Tensor::Filled(DType::kUint8, {projection.n() * projection.zero_point_row_bytes()},
                     projection.default_zero_points()));
}

Value* BiasOf(const Projection& projection, Draft& draft) {
  return projection.bias() ? projection.bias() : ZeroBiasFor(projection, draft);
}

Value* ZeroBiasFor(const Projection& projection, Draft& draft) {
  return draft.Constant(projection.weights()->name() + ".bias",
                        Tensor::Filled(projection.scales()->type.dtype, {projection.n()}, 0));
}

std::pair<Value*, Value*> ResidualFirst(const op::SkipRmsNorm& norm) {
  // The branch is computed from the residual, and so later.
  const Node* first = norm.x()->producer();
  const Node* second = norm.skip()->producer();
  if (first && (!second || second->IsBefore(*first))) return {norm.skip(), norm.x()};
  return {norm.x(), norm.skip()};
}

Value* UsedSum(const op::SkipRmsNorm& norm) {
  Value* sum = norm.node().output(op::SkipRmsNorm::kSum);
  return sum && !sum->uses().empty() ? sum : nullptr;
}

FusedOp& FusedOp::Activation(Value* value) {
  if (!value) return Operands({nullptr});
  Node& cast = draft_.Add(ryzenai::kCastAvx, value->name() + ".to_npu", {value},
                          CastAvxTo(DType::kBfloat16));
  Value* converted = draft_.Output(cast, value->name() + ".bf16", value->type.As(DType::kBfloat16));
  converted->source = value->source;
  return Operands({converted});
}

FusedOp& FusedOp::Operands(std::initializer_list<Value*> values) {
  inputs_.insert(inputs_.end(), values);
  return *this;
}

FusedOp& FusedOp::Weights(const Projection& projection, std::string_view prefix) {
  Set(StrCat(prefix, "K"), projection.k());
  Set(StrCat(prefix, "N"), projection.n());
  Set(StrCat(prefix, "bits"), projection.bits());
  Set(StrCat(prefix, "block_size"), projection.block_size());
  if (const int64_t level = projection.attribute("accuracy_level"); level != 0) {
    Set(StrCat(prefix, "accuracy_level"), level);
  }
  return Operands({projection.weights(), projection.scales(), ZeroPointsOf(projection, draft_)});
}

FusedOp& FusedOp::Set(std::string_view name, Attribute::Content content) {
  attributes_.Set(name, std::move(content));
  return *this;
}

void FusedOp::Emit(OpName op, std::string_view name, std::vector<Value*> results) {
  while (!results.back()) results.pop_back();
  const std::vector<Value*> fresh = EmitLike(op, name, results);
  for (size_t i = 0; i < results.size(); ++i) draft_.Replace(results[i], fresh[i]);
}

std::vector<Value*> FusedOp::EmitLike(OpName op, std::string_view name,
                                      std::span<Value* const> results) {
  Set("mladf_version", "v1");
  Node& fused = draft_.Add(op, name, inputs_, std::move(attributes_));
  std::vector<Value*> fresh;
  for (const Value* result : results) {
    Value* raw = draft_.Output(fused, result->name() + ".npu", result->type.As(DType::kBfloat16));
    raw->source = result->source;
    Node& cast = draft_.Add(ryzenai::kCastAvx, result->name() + ".from_npu", {raw},
                            CastAvxTo(result->type.dtype));
    fresh.push_back(draft_.Output(cast, result->name(), result->type));
  }
  return fresh;
}

}  // namespace npuc
