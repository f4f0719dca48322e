#pragma once

#include "frontends/decoder/decoder.h"
#include "ir/graph.h"

namespace npuc {

// The decoder graph, with Optimum's names for its inputs and outputs. It computes in fp32, which
// holds the weights of every format exactly and which ONNX Runtime has all kernels for.
Model BuildDecoderGraph(const Decoder& decoder);

}  // namespace npuc
