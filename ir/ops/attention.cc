#include "ir/ops/attention.h"

#include <cfloat>
#include <cmath>

#include "ir/builder.h"
#include "ir/ops.h"
#include "ir/ops/checks.h"

namespace npuc::op {
namespace {

// `head_size` is negative if it is not known, and `rotated` is 0 if the tables say.
Status RequireTablesFit(const Value& cos, const Value& sin, int64_t head_size, int64_t rotated) {
  const int64_t half = cos.type.dim(1).size();
  const bool differ = half >= 0 && sin.type.dim(1).is_static() && sin.type.dim(1) != Dim(half);
  const bool are_matrices =
      (!cos.type.shape || cos.type.rank() == 2) && (!sin.type.shape || sin.type.rank() == 2);
  if (are_matrices && !differ && half != 0 &&
      (head_size < 0 || (half <= head_size / 2 && rotated <= head_size)) &&
      (half < 0 || rotated / 2 <= half)) {
    return OkStatus();
  }
  return BadInput("its tables are ", ToString(cos.type), " and ", ToString(sin.type),
                  ", which does not fit heads of ", head_size,
                  " and rotary_embedding_dim=", rotated);
}

}  // namespace

ResultTypes Rotary::Infer(const Node& node) {
  ABSL_RETURN_IF_ERROR(RequireOperands(node, Rotary::kInfo, {0, 1, 2, 3}));
  const Rotary rotary(node);
  if (rotary.rotary_dim() < 0 || rotary.num_heads() < 0)
    return BadInput("its rotary_embedding_dim or num_heads is negative");
  const Type& x = rotary.x()->type;
  const int64_t heads = x.rank() == 3 ? rotary.num_heads() : x.rank() == 4 ? 1 : 0;
  const bool is_known = heads > 0 && x.dim(-1).is_static();
  if (is_known && x.dim(-1).size() % heads != 0)
    return BadInput("its input is ", ToString(x), ", which does not fit num_heads=", heads);
  ABSL_RETURN_IF_ERROR(RequireTablesFit(
      *rotary.cos(), *rotary.sin(), is_known ? x.dim(-1).size() / heads : -1, rotary.rotary_dim()));
  return LikeInput(node);
}

bool Gqa::has_agreed_meaning() const {
  const Attributes& given = attributes();
  const auto is_flag = [&](std::string_view name) {
    return given.Int(name) == 0 || given.Int(name) == 1;
  };
  return given.Int("local_window_size", -1) != 0 && given.Float("softcap") >= 0 &&
         is_flag("do_rotary") && is_flag("rotary_interleaved");
}

int64_t Gqa::head_size() const {
  if (!node().Is(kInfo.name)) return attributes().Int("head_size");
  // With a borrowed cache, a lone input is the query.
  const int64_t heads = num_heads() + (is_packed() && !borrows_cache() ? 2 * kv_num_heads() : 0);
  const Dim width = x()->type.dim(-1);
  if (width.is_static()) return width.size() / heads;
  return input(kPastKey) ? input(kPastKey)->type.dim(3).size() : -1;
}

bool Gqa::borrows_cache() const {
  const Value* past = input(kPastKey);
  while (past && past->producer() && IsCast(*past->producer())) past = past->producer()->input(0);
  return past && past->producer() && IsAttention(*past->producer());
}

bool Gqa::shares_cache() const {
  const Value* present = node().output(kPresentKey);
  return input(kPastKey) && input(kPastKey)->uses().size() > 1 &&
         (!present || present->uses().empty());
}

float Gqa::scale() const {
  const float given = attributes().Float("scale");
  return given != 0 ? given : 1 / std::sqrt(static_cast<float>(head_size()));
}

float Gqa::relative_scale() const {
  const float ratio = scale() * std::sqrt(static_cast<float>(head_size()));
  return std::abs(ratio - 1) <= 4 * FLT_EPSILON ? 1 : ratio;
}

int64_t Gqa::rotary_dim() const {
  const int64_t given = attributes().Int("rotary_embedding_dim");
  return given != 0 ? given : 2 * input(kCos)->type.dim(1).size();
}

ResultTypes Gqa::Infer(const Node& node) {
  const Gqa gqa(node);
  ABSL_RETURN_IF_ERROR(
      RequireOperands(node, Gqa::kInfo, {Gqa::kQuery, Gqa::kKeyLengths, Gqa::kTotalLength}));
  ABSL_RETURN_IF_ERROR(RequirePositive(node, {"num_heads", "kv_num_heads"}));
  if (!gqa.is_packed()) ABSL_RETURN_IF_ERROR(RequireOperands(node, Gqa::kInfo, {Gqa::kValue}));
  if (gqa.rotates())
    ABSL_RETURN_IF_ERROR(RequireOperands(node, Gqa::kInfo, {Gqa::kCos, Gqa::kSin}));
  if (gqa.num_heads() % gqa.kv_num_heads() != 0) {
    return BadInput("num_heads=", gqa.num_heads(),
                    " is no multiple of kv_num_heads=", gqa.kv_num_heads());
  }

  const Type& query = gqa.x()->type;
  const int64_t size = gqa.head_size();
  const int64_t query_heads =
      gqa.num_heads() + (gqa.is_packed() && !gqa.borrows_cache() ? 2 * gqa.kv_num_heads() : 0);
  const auto require_dim = [&](int slot, int axis, int64_t expected) {
    const Value* value = gqa.input(slot);
    const Dim dim = value ? value->type.dim(axis) : Dim();
    if (size < 0 || gqa.borrows_cache() || !dim.is_static() ||
        (dim.size() == expected && size > 0)) {
      return OkStatus();
    }
    return BadInput("its ", Gqa::kInfo.inputs[slot], " is ", ToString(value->type),
                    ", which does not fit num_heads=", gqa.num_heads(),
                    " and kv_num_heads=", gqa.kv_num_heads());
  };
  ABSL_RETURN_IF_ERROR(require_dim(Gqa::kQuery, -1, query_heads * size));
  for (const int slot : {Gqa::kKey, Gqa::kValue}) {
    ABSL_RETURN_IF_ERROR(require_dim(slot, -1, gqa.kv_num_heads() * size));
  }

  if (gqa.rotates()) {
    ABSL_RETURN_IF_ERROR(RequireTablesFit(*gqa.input(Gqa::kCos), *gqa.input(Gqa::kSin), size,
                                          node.attributes.Int("rotary_embedding_dim")));
  }

  std::vector<Type> types = {
      {query.dtype, Shape{query.dim(0), query.dim(1), size < 0 ? Dim() : gqa.num_heads() * size}}};
  for (const int slot : {Gqa::kPastKey, Gqa::kPastValue}) {
    ABSL_RETURN_IF_ERROR(require_dim(slot, 1, gqa.kv_num_heads()));
    const Value* past = gqa.input(slot);
    // A quantized cache may be narrower than the heads.
    if (past && past->type.dtype == query.dtype) ABSL_RETURN_IF_ERROR(require_dim(slot, 3, size));
    types.push_back(past ? past->type.WithDim(2, Dim()) : Type{});
  }
  return types;
}

ResultTypes ScaledAttention::Infer(const Node& node) {
  ABSL_RETURN_IF_ERROR(RequireOperands(node, kInfo, {0, 1, 2, 3}));
  return LikeInput(node);
}

// The queries are scaled first, so that no score overflows fp16.
std::vector<Value*> ScaledAttention::Expand(const Node& node, GraphBuilder& builder) {
  Value* scale = builder.Scalar(node.input(0)->type.dtype, ScaledAttention(node).scale());
  Value* scores = builder.Add("MatMul", {builder.Add("Mul", {node.input(0), scale}),
                                         builder.Transpose(node.input(1), {0, 1, 3, 2})});
  Value* weights =
      builder.Add("Softmax", {builder.Add("Add", {scores, node.input(3)})}, {{"axis", -1}});
  return {builder.Add("MatMul", {weights, node.input(2)})};
}

ResultTypes MultiHeadAttention::Infer(const Node& node) {
  ABSL_ASSIGN_OR_RETURN(auto types, LikeInput(node));
  const Type& query = types[0];
  const Value* value = node.input(2);
  const Dim width = value && value->type.rank() == 3 ? value->type.dim(2) : Dim();
  return std::vector<Type>{{query.dtype, Shape{query.dim(0), query.dim(1), width}}};
}

}  // namespace npuc::op
