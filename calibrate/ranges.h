// The run that shows how wide the integer activations must be.
#pragma once

#include "calibrate/options.h"
#include "frontends/source.h"
#include "passes/quantize/activation_profile.h"

namespace npuc {

// The meter runs many short sequences, since a model's first token has by far its largest values,
// and which token that is matters. With a `thorough` calibration they are more and longer, and some
// are of the user's text. It refers to `source`, and its model takes `context` tokens.
RangeMeter MakeRangeMeter(const Source& source, std::optional<CalibrationOptions> thorough,
                          int64_t context, int threads);

}  // namespace npuc
