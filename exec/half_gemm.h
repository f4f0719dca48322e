// A Gemm whose matrix stays in fp16, which ONNX Runtime's CPU provider lacks. Widened, a model
// would take twice the memory, and a token twice the time.
#pragma once

#include "ir/graph.h"

struct OrtCustomOpDomain;

namespace npuc {

// If only Gemms read the constant, and it is fp16 that was widened, puts a HalfGemm in the place of
// each and returns the fp16 matrix. The caller must then make them read that.
std::optional<Tensor> UseHalfGemms(Model& model, Value& matrix);

// For a session's options. ONNX Runtime must have been loaded.
OrtCustomOpDomain* HalfGemmDomain();

}  // namespace npuc
