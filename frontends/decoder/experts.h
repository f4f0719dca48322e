// Every family's routed experts as ONNX Runtime's MoE or QMoE, which take the softmax over the
// largest scores. Other routers are brought into that form.
#pragma once

#include "frontends/decoder/decoder_builder.h"

namespace npuc {

// The experts work on `x`, and the router reads `routed`. Leaves any shared MLP out.
Value* AddExperts(const DecoderBuilder& model, GraphBuilder builder, Value* x, Value* routed,
                  const Experts& experts);

}  // namespace npuc
