// The mixers whose state has a fixed size.
#pragma once

#include "frontends/decoder/decoder_builder.h"

namespace npuc {

Value* AddMixer(DecoderBuilder& model, GraphBuilder builder, Value* x, const ShortConvolution& part,
                int64_t layer);
Value* AddMixer(DecoderBuilder& model, GraphBuilder builder, Value* x, const DeltaRule& rule,
                int64_t layer);
Value* AddMixer(DecoderBuilder& model, GraphBuilder builder, Value* x, const Mamba& mamba,
                int64_t layer);

}  // namespace npuc
