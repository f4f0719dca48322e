// The parts of a layer that work on each token alone.
#pragma once

#include "frontends/decoder/decoder_builder.h"

namespace npuc {

Value* AddFeedForward(const DecoderBuilder& model, GraphBuilder builder, Value* x,
                      const GatedMlp& mlp);
Value* AddFeedForward(const DecoderBuilder& model, GraphBuilder builder, Value* x,
                      const PlainMlp& mlp);
Value* AddFeedForward(const DecoderBuilder& model, GraphBuilder builder, Value* x,
                      const Experts& experts);
// `x` is the norm of `residual`.
Value* AddFeedForward(const DecoderBuilder& model, GraphBuilder builder, Value* x, Value* residual,
                      const MlpAndExperts& both);

}  // namespace npuc
