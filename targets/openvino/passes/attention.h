// Attention and rotation in the forms that the NPU plugin's patterns look for. The plugin pads a
// prompt on the left, and leaves a gap between the cache and the new tokens. So every mask comes
// from attention_mask, and a window counts real tokens only.
#pragma once

#include "ir/ops.h"
#include "passes/core/pass.h"
#include "targets/openvino/ir/ops.h"
#include "targets/openvino/passes/frequencies.h"
#include "targets/openvino/passes/prologue.h"

namespace npuc::openvino {

class AttentionLowering {
 public:
  AttentionLowering(PassContext& context, Prologue& prologue);

  // Both give rows of [batch, sequence, width]. `sinks` are fp32, or null.
  Value* Rotate(const op::Rotary& rotary, Ops& ops);
  Value* Attend(const op::Gqa& gqa, Value* sinks, Ops& ops);

 private:
  // The cosines and the sines, each [batch, 1, sequence, rotated elements].
  using Angles = std::array<Value*, 2>;

  Angles Computed(const Frequencies& given, bool is_interleaved);
  Angles AnglesFor(const op::Rotary& rotary);
  // A rotation by angles of 0.
  Value* ApplyIdentityRope(Value* by_head, int64_t head_size, Ops& ops);
  // For each query and key, whether the key is at or before the query.
  Value* CausalMask(Ops& ops);
  Value* MaskFor(int64_t window);
  // [batch, heads, sequence, head size].
  Value* ByHead(Value* rows, int64_t heads, int64_t head_size, Ops& ops);
  // The keys (`half` 0) or the values (1) that the queries see, with a head for each query head.
  Value* CacheFor(const op::Gqa& gqa, int half, bool needs_rope, Ops& ops);

  PassContext& context_;
  bool has_several_masks_;
  bool has_rotation_;
  // Whether Rotate() was called since Attend() was.
  bool has_layer_rotated_ = false;
  bool computes_angles_ = false;
  Prologue& prologue_;
  Ops& shared_;
  // The shape [batch, 1, 1].
  Value* batch_of_columns_;
  // [batch, 1, sequence].
  Value* float_positions_;
  // By the canonical form's input, each cache with the new tokens.
  std::map<const Value*, Value*> caches_;
  std::map<std::tuple<const Value*, const Value*, int64_t>, Angles> angles_;
  std::map<int64_t, Value*> masks_;
  // The rows that Rotate() has given, with their number of heads, before the heads were joined.
  std::map<std::pair<const Value*, int64_t>, Value*> rotated_;
};

}  // namespace npuc::openvino
