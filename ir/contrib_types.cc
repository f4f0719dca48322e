#include "ir/contrib_types.h"

#include "ir/ops.h"

namespace npuc {
namespace {

using Types = StatusOr<std::vector<Type>>;

Status RequireOperands(const Node& node, const OpInfo& info, std::initializer_list<int> slots) {
  for (const int slot : slots) {
    if (!node.input(slot)) return BadInput("input ", slot, " (", info.inputs[slot], ") is missing");
  }
  return node.output() ? OkStatus() : BadInput("output 0 is missing");
}

Status RequirePositive(const Node& node, std::initializer_list<std::string_view> attributes) {
  constexpr int64_t kLargest = int64_t{1} << 24;
  for (const std::string_view name : attributes) {
    const int64_t value = node.attributes.Int(name);
    if (value <= 0 || value > kLargest) {
      return BadInput("attribute ", name, " must be an integer from 1 to ", kLargest,
                      node.attributes.Get<int64_t>(name) ? StrCat(", but is ", value) : "");
    }
  }
  return OkStatus();
}

Status RequireElements(const Value* value, int64_t count, std::string_view reason) {
  const auto data = value ? value->constant() : std::nullopt;
  if (!data || data->element_count() == count) return OkStatus();
  return BadInput("'", value->name(), "' is ", ToString(value->type), ", but needs ", count,
                  " elements for ", reason);
}

Status RequireSameDType(const Value& a, const Value* b) {
  const auto known = [](const Value& value) { return value.type.dtype != DType::kUnknown; };
  if (!b || !known(a) || !known(*b) || a.type.dtype == b->type.dtype) return OkStatus();
  return BadInput("'", a.name(), "' is ", Name(a.type.dtype), ", but '", b->name(), "' is ",
                  Name(b->type.dtype));
}

// `head_size` is negative if it is not known, and `rotated` is 0 if the tables say.
Status RequireTablesFit(const Value& cos, const Value& sin, int64_t head_size, int64_t rotated) {
  const int64_t half = cos.type.dim(1).size();
  const bool differ = half >= 0 && sin.type.dim(1).is_static() && sin.type.dim(1) != Dim(half);
  if (!differ && half != 0 && (head_size < 0 || (half <= head_size / 2 && rotated <= head_size)) &&
      (half < 0 || rotated / 2 <= half)) {
    return OkStatus();
  }
  return BadInput("its tables are ", ToString(cos.type), " and ", ToString(sin.type),
                  ", which does not fit heads of ", head_size,
                  " and rotary_embedding_dim=", rotated);
}

Types LikeInput(const Node& node) {
  if (!node.input(0) || !node.output()) return BadInput("it needs an input and an output");
  return std::vector{node.input(0)->type};
}

Types MatMulNBitsTypes(const Node& node) {
  const op::MatMulNBits matmul(node);
  const Projection w = matmul.projection();
  NPUC_TRY(RequireOperands(node, op::MatMulNBits::kInfo, {0, 1, 2}));
  NPUC_TRY(RequirePositive(node, {"K", "N", "block_size"}));
  if (w.bits() != 2 && w.bits() != 4 && w.bits() != 8) {
    return BadInput("attribute bits must be 2, 4 or 8, but is ", w.bits());
  }
  const std::string sizes =
      StrCat("K=", w.k(), ", N=", w.n(), ", bits=", w.bits(), " and block_size=", w.block_size());
  const int64_t blocks = w.n() * w.blocks();
  NPUC_TRY(RequireElements(w.weights(), blocks * CeilDiv(w.block_size() * w.bits(), 8), sizes));
  NPUC_TRY(RequireElements(w.scales(), blocks, sizes));
  const bool packed_zeros = w.zero_points() && w.zero_points()->type.dtype == DType::kUint8;
  NPUC_TRY(RequireElements(w.zero_points(),
                           packed_zeros ? w.n() * w.zero_point_row_bytes() : blocks, sizes));
  NPUC_TRY(RequireElements(w.bias(), w.n(), sizes));
  NPUC_TRY(RequireSameDType(*w.scales(), matmul.x()));
  NPUC_TRY(RequireSameDType(*w.scales(), w.bias()));

  const Type& x = matmul.x()->type;
  if (x.dim(-1).is_static() && x.dim(-1).size() != w.k()) {
    return BadInput("its input is ", ToString(x), ", but K is ", w.k());
  }
  return std::vector{x.WithDim(-1, w.n()).FilledFrom({w.scales()->type.dtype, {}})};
}

Types GqaTypes(const Node& node) {
  using op::Gqa;
  const Gqa gqa(node);
  NPUC_TRY(RequireOperands(node, Gqa::kInfo, {Gqa::kQuery, Gqa::kKeyLengths, Gqa::kTotalLength}));
  NPUC_TRY(RequirePositive(node, {"num_heads", "kv_num_heads"}));
  if (!gqa.is_packed()) NPUC_TRY(RequireOperands(node, Gqa::kInfo, {Gqa::kValue}));
  if (gqa.rotates()) NPUC_TRY(RequireOperands(node, Gqa::kInfo, {Gqa::kCos, Gqa::kSin}));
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
  NPUC_TRY(require_dim(Gqa::kQuery, -1, query_heads * size));
  for (const int slot : {Gqa::kKey, Gqa::kValue}) {
    NPUC_TRY(require_dim(slot, -1, gqa.kv_num_heads() * size));
  }

  if (gqa.rotates()) {
    NPUC_TRY(RequireTablesFit(*gqa.input(Gqa::kCos), *gqa.input(Gqa::kSin), size,
                              node.attributes.Int("rotary_embedding_dim")));
  }

  std::vector<Type> types = {
      {query.dtype, Shape{query.dim(0), query.dim(1), size < 0 ? Dim() : gqa.num_heads() * size}}};
  for (const int slot : {Gqa::kPastKey, Gqa::kPastValue}) {
    NPUC_TRY(require_dim(slot, 1, gqa.kv_num_heads()));
    const Value* past = gqa.input(slot);
    // A quantized cache may be narrower than the heads.
    if (past && past->type.dtype == query.dtype) NPUC_TRY(require_dim(slot, 3, size));
    types.push_back(past ? past->type.WithDim(2, Dim()) : Type{});
  }
  return types;
}

Status RequireGainFits(const Value& x, const Value* gain) {
  const Dim width = x.type.dim(-1);
  return width.is_static() ? RequireElements(gain, width.size(), ToString(x.type)) : OkStatus();
}

Types RmsNormTypes(const Node& node) {
  const op::RmsNorm norm(node);
  NPUC_TRY(RequireOperands(node, op::RmsNorm::kInfo, {0, 1}));
  const Type& gain = norm.gain()->type;
  if (norm.is_over_last_axis() && gain.rank() == 1 && gain.dim(0) != Dim(1))
    NPUC_TRY(RequireGainFits(*norm.x(), norm.gain()));
  return std::vector{norm.x()->type.As(norm.gain()->type.dtype)};
}

Types SkipNormTypes(const Node& node) {
  const op::SkipRmsNorm norm(node);
  NPUC_TRY(RequireOperands(node, op::SkipRmsNorm::kInfo, {0, 1, 2}));
  NPUC_TRY(RequireSameDType(*norm.x(), norm.skip()));
  NPUC_TRY(RequireGainFits(*norm.x(), norm.gain()));
  NPUC_TRY(RequireGainFits(*norm.skip(), norm.gain()));
  // The skip may be broadcast over the batch, so it tells nothing of that.
  const Type& skip = norm.skip()->type;
  const Type type = norm.x()->type.FilledFrom(skip.dim(0) == Dim(1) ? skip.WithDim(0, {}) : skip);
  return std::vector<Type>{type, {}, {}, type};
}

Types RotaryTypes(const Node& node) {
  NPUC_TRY(RequireOperands(node, op::Rotary::kInfo, {0, 1, 2, 3}));
  const op::Rotary rotary(node);
  if (rotary.rotary_dim() < 0 || rotary.num_heads() < 0)
    return BadInput("its rotary_embedding_dim or num_heads is negative");
  const Type& x = rotary.x()->type;
  const int64_t heads = x.rank() == 3 ? rotary.num_heads() : x.rank() == 4 ? 1 : 0;
  const bool is_known = heads > 0 && x.dim(-1).is_static();
  if (is_known && x.dim(-1).size() % heads != 0)
    return BadInput("its input is ", ToString(x), ", which does not fit num_heads=", heads);
  NPUC_TRY(RequireTablesFit(*rotary.cos(), *rotary.sin(), is_known ? x.dim(-1).size() / heads : -1,
                            rotary.rotary_dim()));
  return LikeInput(node);
}

Types GatherBlockQuantizedTypes(const Node& node) {
  static constexpr OpInfo kInfo{{}, {"data", "indices", "scales"}};
  NPUC_TRY(RequireOperands(node, kInfo, {0, 1, 2}));
  const Type& data = node.input(0)->type;
  const Type& indices = node.input(1)->type;
  Type type{node.input(2)->type.dtype, std::nullopt};
  const int64_t bits = node.attributes.Int("bits", 4);
  if (data.shape && indices.shape && data.rank() > 1 && node.attributes.Int("gather_axis") == 0) {
    type.shape = indices.shape;
    type.shape->insert(type.shape->end(), data.shape->begin() + 1, data.shape->end());
    if (data.dtype == DType::kUint8 && bits > 0 && data.dim(-1).is_static()) {
      if (data.dim(-1).size() > INT64_MAX / 8) return BadInput("its table is ", ToString(data));
      type.shape->back() = data.dim(-1).size() * (8 / bits);
    }
  }
  return std::vector{type};
}

Types MultiHeadAttentionTypes(const Node& node) {
  NPUC_ASSIGN(auto types, LikeInput(node));
  const Type& query = types[0];
  const Value* value = node.input(2);
  const Dim width = value && value->type.rank() == 3 ? value->type.dim(2) : Dim();
  return std::vector<Type>{{query.dtype, Shape{query.dim(0), query.dim(1), width}}};
}

Types QMoETypes(const Node& node) {
  NPUC_TRY(RequireOperands(node, op::QMoE::kInfo, {0, 1, 2, 5}));
  return LikeInput(node);
}

struct Rule {
  OpName op;
  Types (*infer)(const Node&);
};

constexpr Rule kRules[] = {
    {op::MatMulNBits::kInfo.name, MatMulNBitsTypes},
    {op::Gqa::kInfo.name, GqaTypes},
    {op::RmsNorm::kInfo.name, RmsNormTypes},
    {op::SkipRmsNorm::kInfo.name, SkipNormTypes},
    {{kMicrosoft, "SkipLayerNormalization"}, SkipNormTypes},
    {op::Rotary::kInfo.name, RotaryTypes},
    {{kMicrosoft, "GatherBlockQuantized"}, GatherBlockQuantizedTypes},
    {{kMicrosoft, "MultiHeadAttention"}, MultiHeadAttentionTypes},
    {op::FastGelu::kInfo.name, LikeInput},
    {op::BiasGelu::kInfo.name, LikeInput},
    {op::QuickGelu::kInfo.name, LikeInput},
    {{kMicrosoft, "Gelu"}, LikeInput},
    {{kMicrosoft, "MoE"}, LikeInput},
    {op::QMoE::kInfo.name, QMoETypes},
};

}  // namespace

StatusOr<std::vector<Type>> InferContribTypes(const Node& node) {
  for (const Rule& rule : kRules) {
    if (node.Is(rule.op)) return rule.infer(node);
  }
  return std::vector<Type>{};
}

}  // namespace npuc
