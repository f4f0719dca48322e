#pragma once

#include "frontends/encoder/encoder.h"
#include "ir/graph.h"

namespace npuc {

// The encoder graph of ir/encoder_graph.h, in fp32 and with open shapes. DescribeEncoder() must
// have filled `setup`.
Model BuildEncoderGraph(const Encoder& encoder, const EncoderSetup& setup);

}  // namespace npuc
