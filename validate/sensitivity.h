// A model can amplify rounding far more than the usual limit on its logits allows. So before a
// bundle fails, the reference runs once more in the device's precision.
#pragma once

#include "validate/comparison.h"

namespace npuc {

// Makes every reader of a node's fp32 result get it through `precision`.
void RoundThrough(DType precision, Value& value);

// For Comparison::Conclude(). `rounded` is a run of Reference::decoder in `precision`. If rounding
// alone moves the logits that far, repeats the check "logits" with a wider limit.
void AllowForSensitivity(Reference& reference, Trace rounded, DType precision, const BundleRun& run,
                         Validation& validation);

}  // namespace npuc
