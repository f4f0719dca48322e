#pragma once

#include "ir/graph.h"
#include "validate/result.h"

namespace npuc::openvino {

// Compares the constants that a short prompt says little of: each attention's settings, the
// rotation of the first `positions` positions, and the tables that came quantized. `in_onnx` is the
// IR, read back.
void CompareConstants(const Graph& ir, const Graph& in_onnx, const Graph& decoder,
                      int64_t positions, std::vector<Failure>& failures);

}  // namespace npuc::openvino
