// The checks of a bundle with pairs.
#pragma once

#include "targets/qnn/bundle.h"
#include "validate/prompt.h"

namespace npuc::qnn {

// The check "integer": the bundle has none of the forms in which the provider, with no message,
// falls back to fp16 or miscomputes.
StatusOr<CheckResult> CheckIntegerForm(const Bundle& bundle);

// Adds the check "pairs", that they change the prompt's logits little, and names a tensor that they
// clip.
Status CheckPairsOnPrompt(const Bundle& bundle, const Trial& trial, Validation& validation);

}  // namespace npuc::qnn
