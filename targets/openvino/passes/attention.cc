#include "targets/openvino/passes/attention.h"

#include "passes/lower/canonical_form.h"
#include "support/half.h"
#include "weights/views/cast.h"

namespace npuc::openvino {
namespace {

using op::Gqa;

Value* Joined(Value* by_head, int64_t width, Ops& ops) {
  return ops.Reshape(ops.Transpose(by_head, {0, 2, 1, 3}), {0, 0, width});
}

// For each element, the other one of its pair, with the sign that it has in a rotation.
Value* RotateHalf(Value* x, int64_t width, bool is_interleaved, Ops& ops) {
  const int64_t half = is_interleaved ? 1 : width / 2;
  Value* pairs = is_interleaved ? ops.Reshape(x, {0, 0, 0, width / 2, 2}) : x;
  Value* upper = ops.Add("Multiply", {ops.Slice(pairs, half, 2 * half), ops.Scalar(-1)});
  Value* swapped = ops.Concat({upper, ops.Slice(pairs, 0, half)}, -1);
  return is_interleaved ? ops.Reshape(swapped, {0, 0, 0, width}) : swapped;
}

Value* ApplyRope(Value* x, std::array<Value*, 2> angles, int64_t width, bool is_interleaved,
                 Ops& ops) {
  Value* partners = RotateHalf(x, width, is_interleaved, ops);
  return ops.Add("Add",
                 {ops.Add("Multiply", {x, angles[0]}), ops.Add("Multiply", {partners, angles[1]})});
}

// From a value for each of `half` pairs to a value for each element.
Value* Doubled(Value* x, int64_t half, bool is_interleaved, Ops& ops) {
  if (!is_interleaved) return ops.Concat({x, x}, -1);
  Value* column = ops.Unsqueeze(x, {3});
  return ops.Reshape(ops.Concat({column, column}, -1), {0, 0, 2 * half});
}

// The attention operator does not repeat KV heads itself.
Value* Repeated(Value* cache, const Gqa& gqa, bool is_shared, Ops& ops) {
  Value* repeats = ops.Integers({1, 1, gqa.num_heads() / gqa.kv_num_heads(), 1, 1});
  // The plugin fails if it takes a layer whose cache others read for a repeat of one whose cache
  // they do not. Another type of axis tells the two apart, and keeps the pattern that the plugin
  // needs.
  const Tensor narrow = Tensor::FromBytes(DType::kInt32, {1}, {2, 0, 0, 0});
  Value* once = is_shared ? ops.Add("Unsqueeze", {cache, ops.Constant("axis", narrow)})
                          : ops.Unsqueeze(cache, {2});
  Value* copies = ops.Broadcast(once, repeats);
  return ops.Reshape(copies, {0, gqa.num_heads(), -1, gqa.head_size()});
}

int64_t WindowOf(const Node& attention) {
  return attention.attributes.Int("local_window_size", -1);
}

bool HasSeveralMasks(const Graph& graph) {
  const std::vector<Node*> attentions = AttentionsOf(graph);
  return std::ranges::any_of(
      attentions, [&](const Node* each) { return WindowOf(*each) != WindowOf(*attentions[0]); });
}

// A factor between the product and the mask keeps the plugin from taking this for its own
// attention.
Value* AttendSpelledOut(std::array<Value*, 3> qkv, Value* mask, float scale, float cap,
                        Value* sinks, Ops& ops) {
  const float factor = cap > 0 ? cap : 2;
  Value* scores =
      ops.MatMul(ops.Add("Multiply", {qkv[0], ops.Scalar(scale / factor)}), qkv[1], true);
  scores = ops.Add("Multiply", {cap > 0 ? ops.Add("Tanh", {scores}) : scores, ops.Scalar(factor)});
  scores = ops.Add("Add", {scores, mask});
  if (sinks) {
    // A sink is one more column of scores, whose weight then multiplies no value.
    Value* column = ops.Add("ShapeOf", {ops.Slice(qkv[0], 0, 1)});
    scores = ops.Concat({scores, ops.Broadcast(ops.Unsqueeze(sinks, {1, 2}), column)}, -1);
  }
  Value* weights = ops.Add("Softmax", {scores}, {{"axis", "-1"}});
  return ops.MatMul(sinks ? ops.Slice(weights, 0, -1) : weights, qkv[2], false);
}

}  // namespace

AttentionLowering::AttentionLowering(PassContext& context, Prologue& prologue)
    : context_(context),
      has_several_masks_(HasSeveralMasks(context.graph())),
      has_rotation_(
          std::ranges::any_of(context.graph().nodes(),
                              [](const Node* node) { return As<op::Rotary>(node).has_value(); })),
      prologue_(prologue),
      shared_(prologue.shared),
      batch_of_columns_(
          shared_.Concat({prologue_.batch, shared_.Integers({1}), shared_.Integers({1})}, 0)),
      float_positions_(
          shared_.Convert(shared_.Unsqueeze(prologue_.positions, {1}), DType::kFloat32)) {}

AttentionLowering::Angles AttentionLowering::Computed(const Frequencies& given,
                                                      bool is_interleaved) {
  Ops ops = shared_.Within("angles");
  const int64_t half = std::ssize(given.values);
  Value* frequencies = ops.Broadcast(
      ops.Constant("frequencies", Tensor::FromFloats(DType::kFloat32, {1, half, 1}, given.values)),
      batch_of_columns_);
  Value* turns = Doubled(ops.Transpose(ops.MatMul(frequencies, float_positions_, false), {0, 2, 1}),
                         half, is_interleaved, ops);
  computes_angles_ = true;
  Angles angles = {ops.Add("Cos", {turns}), ops.Add("Sin", {turns})};
  for (Value*& each : angles) {
    if (given.scale != 1) each = ops.Add("Multiply", {each, ops.Scalar(given.scale)});
  }
  for (Value*& each : angles) each = ops.Unsqueeze(each, {1});
  return angles;
}

AttentionLowering::Angles AttentionLowering::AnglesFor(const op::Rotary& rotary) {
  Angles& angles = angles_[{rotary.cos(), rotary.sin(), rotary.interleaved()}];
  if (angles[0]) return angles;
  const bool is_interleaved = rotary.interleaved() != 0;
  const RotaryTables tables{*rotary.cos()->constant(), *rotary.sin()->constant()};
  if (const std::optional<Frequencies> fit = FitFrequencies(tables))
    return angles = Computed(*fit, is_interleaved);
  context_.Warn(
      StrCat("no frequencies give the rotary tables, so the IR looks their rows up, and "
             "is right for at most ",
             tables.cos.dims()[0], " tokens"));
  Ops ops = shared_.Within("angles");
  for (const int which : {0, 1}) {
    Value* table =
        ops.Constant("table", CastFinite(which == 0 ? tables.cos : tables.sin, DType::kFloat16));
    angles[which] = Doubled(ops.Gather(ops.Convert(table, DType::kFloat32), prologue_.positions, 0),
                            tables.cos.dims()[1], is_interleaved, ops);
  }
  for (Value*& each : angles) each = ops.Unsqueeze(each, {1});
  return angles;
}

Value* AttentionLowering::ByHead(Value* rows, int64_t heads, int64_t head_size, Ops& ops) {
  if (const auto found = rotated_.find({rows, heads}); found != rotated_.end())
    return found->second;
  return ops.Transpose(ops.Reshape(rows, {0, 0, heads, head_size}), {0, 2, 1, 3});
}

Value* AttentionLowering::Rotate(const op::Rotary& rotary, Ops& ops) {
  const int64_t width = rotary.x()->type.dim(2).size();
  const int64_t head_size = width / rotary.num_heads();
  const int64_t rotated = rotary.rotary_dim();
  const Angles angles = AnglesFor(rotary);
  Value* whole = ByHead(rotary.x(), rotary.num_heads(), head_size, ops);
  Value* x = rotated == head_size ? whole : ops.Slice(whole, 0, rotated);
  Value* y = ApplyRope(x, angles, rotated, rotary.interleaved() != 0, ops);
  if (rotated != head_size) y = ops.Concat({y, ops.Slice(whole, rotated, head_size)}, -1);
  Value* rows = Joined(y, width, ops);
  rotated_[{rows, rotary.num_heads()}] = y;
  has_layer_rotated_ = true;
  return rows;
}

// The plugin fails to cut some models in which only some layers rotate.
Value* AttentionLowering::ApplyIdentityRope(Value* by_head, int64_t head_size, Ops& ops) {
  Angles& angles = angles_[{nullptr, nullptr, head_size}];
  if (!angles[0]) angles = Computed({std::vector<float>(head_size / 2), 1}, false);
  return ApplyRope(by_head, angles, head_size, false, ops);
}

// Intel's compiler refuses the ranges in a model that computes no angles, and Range(total - length,
// total) in some others.
Value* AttentionLowering::CausalMask(Ops& ops) {
  if (!computes_angles_) {
    Value* columns =
        ops.Add("Subtract", {ops.Add("CumSum", {prologue_.mask, ops.Integer(1)}), ops.Integer(1)});
    return ops.Add("LessEqual",
                   {ops.Unsqueeze(columns, {1, 2}), ops.Unsqueeze(prologue_.positions, {1, 3})});
  }
  const auto count_to = [&](Value* end) {
    return ops.Add("Range", {ops.Integer(0), end, ops.Integer(1)});
  };
  Value* length = ops.Gather(prologue_.shape_of_tokens, ops.Integer(1), 0);
  Value* token_axis = ops.Integer(1);
  Value* total = ops.Gather(ops.Add("ShapeOf", {prologue_.mask}), token_axis, 0);
  Value* rows = ops.Add("Add", {count_to(length), ops.Add("Subtract", {total, length})});
  return ops.Add("LessEqual",
                 {ops.Unsqueeze(count_to(total), {0, 1, 2}), ops.Unsqueeze(rows, {0, 1, 3})});
}

// [batch, 1, sequence, past + sequence]. A boolean mask, or -inf, would give NaN on the NPU's path.
Value* AttentionLowering::MaskFor(int64_t window) {
  Value*& mask = masks_[window];
  if (mask) return mask;
  Ops ops = shared_.Within(window > 0 ? "window" : "mask");
  if (window <= 0) {
    Value* is_real = ops.Unsqueeze(ops.Convert(prologue_.mask, DType::kBool), {1, 2});
    return mask = ops.Add("Select", {ops.Add("LogicalAnd", {CausalMask(ops), is_real}),
                                     ops.Scalar(0), ops.Scalar(-kLargestFp16)});
  }
  // The plugin would take two masks of one form for repeated blocks, and fail to cut the model.
  Value* causal = MaskFor(-1);
  // A key's count is its position plus 1.
  Value* counts = ops.Unsqueeze(ops.Add("CumSum", {prologue_.mask, ops.Integer(1)}), {1, 2});
  Value* hidden =
      ops.Add("Subtract", {ops.Unsqueeze(prologue_.positions, {1, 3}), ops.Integer(window - 1)});
  return mask = ops.Add("Select",
                        {ops.Add("Greater", {counts, hidden}), causal, ops.Scalar(-kLargestFp16)});
}

Value* AttentionLowering::CacheFor(const Gqa& gqa, int half, bool needs_rope, Ops& ops) {
  Value*& cache = caches_[gqa.input(Gqa::kPastKey + half)];
  if (!cache) {
    Value* fresh = ByHead(gqa.input(Gqa::kKey + half), gqa.kv_num_heads(), gqa.head_size(), ops);
    if (needs_rope && half == 0) fresh = ApplyIdentityRope(fresh, gqa.head_size(), ops);
    cache = prologue_.UpdateState(
        kKeysAndValues[half], {gqa.kv_num_heads(), 0, gqa.head_size()},
        [&](Value* past) { return ops.Concat({past, fresh}, -2); }, ops);
  }
  // The plugin can feed a shared cache in chunks only if its heads are repeated, if just once.
  const bool is_shared = gqa.input(Gqa::kPastKey)->uses().size() > 1;
  return gqa.num_heads() == gqa.kv_num_heads() && !is_shared ? cache
                                                             : Repeated(cache, gqa, is_shared, ops);
}

Value* AttentionLowering::Attend(const Gqa& gqa, Value* sinks, Ops& ops) {
  const bool needs_rope =
      !std::exchange(has_layer_rotated_, false) && has_rotation_ && gqa.head_size() % 2 == 0;
  std::array<Value*, 3> qkv = {ByHead(gqa.x(), gqa.num_heads(), gqa.head_size(), ops)};
  if (needs_rope) qkv[0] = ApplyIdentityRope(qkv[0], gqa.head_size(), ops);
  for (const int half : {0, 1}) qkv[1 + half] = CacheFor(gqa, half, needs_rope, ops);
  const float cap = gqa.node().attributes.Float("softcap");
  Value* mask = MaskFor(WindowOf(gqa.node()));
  // The attention operator has no softcap. And where the plugin feeds a prompt in chunks, it gives
  // all such operators one mask. It fails to cut some models that have both forms.
  Value* mixed = cap > 0 || sinks || has_several_masks_
                     ? AttendSpelledOut(qkv, mask, gqa.scale(), cap, sinks, ops)
                     : ops.Add("ScaledDotProductAttention",
                               {qkv[0], qkv[1], qkv[2], mask, ops.Scalar(gqa.scale())});
  return Joined(mixed, gqa.num_heads() * gqa.head_size(), ops);
}

}  // namespace npuc::openvino
