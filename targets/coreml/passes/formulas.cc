#include "targets/coreml/passes/formulas.h"

#include <cmath>
#include <numeric>

#include "targets/coreml/mil/decode_step.h"

namespace npuc::coreml {
namespace {

constexpr float kLeastNormalHalf = 0x1p-14F;

Value* OverLastAxis(mil::Builder& builder, std::string_view reduction, Value* x) {
  return builder.Add(reduction, {x}, {{"axes", Ints{-1}}, {"keep_dims", 1}});
}

Value* Filled(mil::Builder& builder, int64_t width, float value) {
  return builder.Constant(
      "fill", Tensor::FromFloats(DType::kFloat16, {1, width}, std::vector<float>(width, value)));
}

}  // namespace

// x / sqrt(mean(x^2) + epsilon) is the same for x / m and epsilon / m^2. With m the largest of |x|
// and sqrt(epsilon), no square exceeds 1, and the largest square is 1. Plain squares would overflow
// from 256 on, and fp16 hardly holds epsilon itself.
Value* RmsNorm(mil::Builder& builder, Value* x, Value* gain, float epsilon) {
  const auto square = [&](Value* value) { return builder.Add("mul", {value, value}); };
  Value* floor = builder.Scalar(std::max(std::sqrt(epsilon), kLeastNormalHalf));
  Value* peak = OverLastAxis(builder, "reduce_max", builder.Add("abs", {x}));
  Value* unit = builder.Add("maximum", {peak, floor});
  Value* scaled = builder.Add("real_div", {x, unit});
  Value* mean = OverLastAxis(builder, "reduce_mean", square(scaled));
  Value* sum = builder.Add("add", {mean, square(builder.Add("real_div", {floor, unit}))});
  Value* factor = builder.Add("rsqrt", {sum}, {{"epsilon", 1e-12F}});
  return builder.Add("mul", {builder.Add("mul", {scaled, factor}), gain});
}

Rotation Rotation::At(mil::Builder& builder, Value* position, const RotaryRows& rows,
                      int64_t head_size) {
  const int64_t half = rows.cos.dims()[1];
  Value* cos = builder.Gather(builder.Constant("cos", rows.cos), position, 0);
  Value* sin = builder.Gather(builder.Constant("sin", rows.sin), position, 0);
  std::vector cosines = {cos, cos};
  std::vector sines = {builder.Add("mul", {sin, builder.Scalar(-1)}), sin};
  Ints parts = {half, half};
  if (const int64_t rest = head_size - 2 * half; rest > 0) {
    cosines.push_back(Filled(builder, rest, 1));
    sines.push_back(Filled(builder, rest, 0));
    parts.push_back(rest);
  }
  return {builder.Concat(cosines, -1), builder.Concat(sines, -1), parts};
}

Value* Rotation::Apply(mil::Builder& builder, Value* heads) const {
  std::vector<Value*> swapped = builder.Split(heads, parts, -1);
  std::swap(swapped[0], swapped[1]);
  return builder.Add("add", {builder.Add("mul", {heads, cos}),
                             builder.Add("mul", {builder.Concat(swapped, -1), signed_sin})});
}

Value* Attender::Updated(Value* cache, Value* entry) {
  if (!keep_mask_) keep_mask_ = builder_.Add("sub", {builder_.Scalar(1), update_mask_});
  Value* column = builder_.Reshape(entry, {1, cache->type.dim(1).size(), 1, 1});
  return builder_.Add("add", {builder_.Add("mul", {cache, keep_mask_}),
                              builder_.Add("mul", {column, update_mask_})});
}

Value* Attender::MaskFor(int64_t window) {
  if (window <= 0 || window >= length()) return padding_mask_;
  Value*& mask = window_masks_[window];
  if (mask) return mask;
  // For each key, the first position that no longer sees it.
  Ints expiry(length());
  std::iota(expiry.begin(), expiry.end(), window);
  Value* is_past = builder_.Add("less_equal", {builder_.Integers("expiry", expiry), position_});
  return mask = builder_.Add("select", {is_past, builder_.Scalar(mil::kMasked), padding_mask_});
}

// The queries of one KV head are the rows of one product, so no key is repeated.
Attender::Result Attender::Attend(const op::Gqa& gqa, const Operands& operands) {
  const int64_t heads = gqa.kv_num_heads();
  const int64_t size = gqa.head_size();
  const float cap = gqa.node().attributes.Float("softcap");
  const std::array caches = {Updated(operands.caches[0], operands.qkv[1]),
                             Updated(operands.caches[1], operands.qkv[2])};
  const auto by_head = [&](Value* cache) {
    return builder_.Reshape(cache, {1, heads, size, length()});
  };
  // Scaling first keeps the products small.
  Value* queries = builder_.Add(
      "mul", {builder_.Reshape(operands.qkv[0], {1, heads, gqa.num_heads() / heads, size}),
              builder_.Scalar(gqa.scale())});
  Value* scores = builder_.MatMul(queries, by_head(caches[0]), false);
  if (cap > 0) {
    Value* limit = builder_.Scalar(cap);
    scores = builder_.Add(
        "mul", {builder_.Add("tanh", {builder_.Add("real_div", {scores, limit})}), limit});
  }
  Value* mask = MaskFor(gqa.node().attributes.Int("local_window_size", -1));
  Value* shares = builder_.Add("softmax", {builder_.Add("add", {scores, mask})}, {{"axis", -1}});
  Value* mixed = builder_.MatMul(shares, by_head(caches[1]), true);
  return {builder_.Reshape(mixed, {1, 1, gqa.num_heads() * size}), caches};
}

}  // namespace npuc::coreml
