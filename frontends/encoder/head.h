#pragma once

#include "frontends/encoder/encoder.h"
#include "frontends/encoder/places.h"

namespace npuc {

// From the tokens' `rows` to [batch, 1, width]. `mask` is floats of [batch, 1, sequence].
Value* AddEncoderHead(DecoderBuilder& model, Places& places, const EncoderHead& head, Value* rows,
                      Value* mask);

Value* AddLayerNorm(GraphBuilder& builder, Value* x, const LayerNorm& norm, double epsilon);

}  // namespace npuc
