#pragma once

#include "ir/ops.h"
#include "passes/raise/probe.h"

namespace npuc::coreml {

// The rows of the rotary tables for consecutive tokens.
struct RotaryRows {
  // fp16 [positions, rotated elements / 2].
  Tensor cos;
  Tensor sin;
  // The first position that uses other tables or another offset, as with LongRoPE. 0 if none does.
  int64_t first_switch = 0;
};

// Evaluates a decoder graph a token at a time, to learn how it uses the token's position. Exporters
// choose rotary tables with an If, or shift the position ids, so the stepper goes by computed
// values and not by structure.
class Stepper {
 public:
  // `tokens` may be null. `attention` is any attention node of the graph.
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
