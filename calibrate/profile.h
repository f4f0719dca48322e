// The quick calibration's only run of the model.
#pragma once

#include "frontends/source.h"
#include "passes/quantize/activation_profile.h"

namespace npuc {

// The profiler takes a few tokens through the model, in fp32 and with a band of weights in memory
// at a time. It refers to `source`, whose model takes `context` tokens.
Profiler MakeProfiler(const Source& source, int64_t context, int threads);

}  // namespace npuc
