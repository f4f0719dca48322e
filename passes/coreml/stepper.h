#pragma once

#include "ir/ops.h"
#include "passes/raise/probe.h"

namespace npuc::coreml {

// The rows of rotary tables that one token after the other is rotated by.
struct RotaryRows {
  // fp16 [positions, rotated elements / 2].
  Tensor cos;
  Tensor sin;
  // The first position that uses other tables or another offset, as with LongRoPE. 0 if none does.
  int64_t first_switch = 0;
};

// Tries a decoder graph on one token at a time, to learn what it makes of the token's position.
// Exporters choose rotary tables with an If, or shift the position ids, so this goes by what those
// compute.
class Stepper {
 public:
  // `tokens` may be null. `attention` is any one of the graph's.
  Stepper(const Model& model, const Value* tokens, const op::Gqa& attention);

  // With `past` tokens in the cache.
  std::unique_ptr<Facts> At(int64_t past) const;

  // Whether the attention sees just the tokens so far.
  bool CountsPlainly(const op::Gqa& attention) const;

  // Without `ids`, a position is its own row.
  StatusOr<RotaryRows> RowsOf(const Value& cos, const Value& sin, const Value* ids,
                              int64_t positions) const;

 private:
  const Model& model_;
  const Value* tokens_;
  const Value* mask_ = nullptr;
};

}  // namespace npuc::coreml
