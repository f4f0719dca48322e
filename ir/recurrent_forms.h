// The mixers that carry a state of a fixed size, in operators that every ONNX Runtime has.
#pragma once

#include "ir/builder.h"

namespace npuc {

struct Stateful {
  Value* result;
  Value* present;
};

// A causal, depthwise convolution. `x` and the result are [batch, channels, sequence], `kernel` is
// [channels, 1, taps], and `past` holds the last taps - 1 inputs. `bias` may be null.
Stateful AddCausalConvolution(GraphBuilder builder, Value* x, Value* kernel, Value* bias,
                              Value* past);

// Each is fp32. `kept` and `rate` are [batch, sequence, heads], and the others have one more axis.
struct DeltaOperands {
  Value* queries;
  Value* keys;
  Value* values;
  Value* kept;
  Value* rate;
};

// The gated delta rule on a state S of [batch, heads, key size, value size]. For each token:
//
//   S = kept * S;   S += rate * k (v - k^T S)^T;   result = q^T S
//
// The result is [batch, sequence, heads * value size].
Stateful AddDeltaRule(GraphBuilder builder, const DeltaOperands& operands, Value* past);

}  // namespace npuc
