#pragma once

#include "passes/simple/stepper.h"

namespace npuc::coreml {

// The rows of the rotary tables for consecutive tokens, as the source takes them when it decodes
// each token alone.
struct RotaryRows {
  static StatusOr<RotaryRows> Of(const Stepper& stepper, const RotaryOperands& operands,
                                 int64_t positions);

  // fp16 [positions, rotated elements / 2].
  Tensor cos;
  Tensor sin;
  // The first position that uses other tables or another offset, as with LongRoPE. 0 if none does.
  int64_t first_switch = 0;
};

}  // namespace npuc::coreml
