#pragma once

#include "frontends/decoder/decoder.h"
#include "ir/graph.h"

namespace npuc {

// Builds the decoder graph, with Optimum's names for its inputs and outputs. The graph computes in
// fp32, because fp32 holds the weights of every format exactly and ONNX Runtime has every kernel
// for it.
Model BuildDecoderGraph(const Decoder& decoder);

}  // namespace npuc
