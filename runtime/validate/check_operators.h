// Checks each fused operator alone. It and the source nodes that it stands for get the same inputs:
// the source's own, rounded as the operator would receive them. The source's weights are rounded as
// the bundle stores them. So all that may differ is the rounding of the result, however large the
// activations are and however deep the model is.
#pragma once

#include "runtime/validate/bundle.h"
#include "runtime/validate/reference.h"

namespace npuc {

// Only a system failure is an error. `step` is called after each operator.
StatusOr<CheckResult> CheckOperators(const Bundle& bundle, const Reference& reference, int threads,
                                     const std::function<void()>& step);

}  // namespace npuc
