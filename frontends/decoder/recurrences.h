// The mixers whose state has a fixed size. The states have the names that onnxruntime-genai feeds.
#pragma once

#include "frontends/decoder/scribe.h"

namespace npuc {

Value* AddMixer(Scribe& scribe, GraphBuilder builder, Value* x, const ShortConvolution& part,
                int64_t layer);
Value* AddMixer(Scribe& scribe, GraphBuilder builder, Value* x, const DeltaRule& rule,
                int64_t layer);

}  // namespace npuc
