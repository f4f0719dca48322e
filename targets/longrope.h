// LongRoPE rotates all positions of a sequence by its short factors or all by its long factors,
// depending on the sequence's length. So a sequence that grows past the switch needs a new cache.
#pragma once

#include "targets/build.h"

namespace npuc {

// For the canonical form, which has one set of factors: --max-seq-len, or else the source's
// positions, but at most `longest`. By default the bundle also ends where LongRoPE switches, and
// the source then gets a warning.
int64_t CanonicalLength(Source& source, const BuildOptions& options,
                        int64_t longest = kLongestByDefault);

// For a decoder graph, which chooses its factors in each call. Ends the source's context at the
// switch, unless onnxruntime-genai computes the cache anew there, and refuses a longer
// --max-seq-len. `longest_call` is the most tokens that the device takes at once.
Status FitContextToRopeSwitch(Source& source, const BuildOptions& options,
                              int64_t longest_call = INT64_MAX);

}  // namespace npuc
