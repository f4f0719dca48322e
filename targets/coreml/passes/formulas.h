// The parts of a decoder layer for a single token, written in MIL so as to stay within fp16.
#pragma once

#include <map>

#include "targets/coreml/mil/builder.h"
#include "targets/coreml/passes/rotary_rows.h"

namespace npuc::coreml {

// Over the last axis. No value on the way is larger than `x` is.
Value* RmsNorm(mil::Builder& builder, Value* x, Value* gain, float epsilon);

// The factors that rotate a head at the token's position, each [1, head size].
struct Rotation {
  // Looks up the cosines and sines in tables. Angles computed in fp16 would be off by 0.06 at
  // position 255.
  static Rotation At(mil::Builder& builder, Value* position, const RotaryRows& rows,
                     int64_t head_size);

  // `heads` is [1, heads, head size].
  Value* Apply(mil::Builder& builder, Value* heads) const;

  Value* cos;
  Value* signed_sin;
  // The widths of the two halves that rotate, and of the unrotated rest, if any.
  Ints parts;
};

class Attender {
 public:
  struct Operands {
    // The token's query, key and value, each with its heads side by side.
    std::array<Value*, 3> qkv;
    // [1, KV heads * head size, 1, cache length].
    std::array<Value*, 2> caches;
  };

  struct Result {
    Value* rows;
    std::array<Value*, 2> caches;
  };

  Attender(mil::Builder& builder, Value* position, Value* padding_mask, Value* update_mask)
      : builder_(builder),
        position_(position),
        padding_mask_(padding_mask),
        update_mask_(update_mask) {}

  // `gqa` gives the sizes, the scale, the cap and the window.
  Result Attend(const op::Gqa& gqa, const Operands& operands);

 private:
  int64_t length() const { return padding_mask_->type.dim(1).size(); }
  Value* Updated(Value* cache, Value* entry);
  Value* MaskFor(int64_t window);

  mil::Builder& builder_;
  Value* position_;
  Value* padding_mask_;
  Value* update_mask_;
  // All layers share these.
  Value* keep_mask_ = nullptr;
  std::map<int64_t, Value*> window_masks_;
};

}  // namespace npuc::coreml
