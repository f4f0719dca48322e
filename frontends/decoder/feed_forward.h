// The parts of a layer that work on each token alone.
#pragma once

#include "frontends/decoder/scribe.h"

namespace npuc {

Value* AddFeedForward(const Scribe& scribe, GraphBuilder builder, Value* x, const GatedMlp& mlp);
Value* AddFeedForward(const Scribe& scribe, GraphBuilder builder, Value* x, const PlainMlp& mlp);
Value* AddFeedForward(const Scribe& scribe, GraphBuilder builder, Value* x, const Experts& experts);

}  // namespace npuc
