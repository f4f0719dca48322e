// Checks each fused operator alone. The operator and the source nodes that it stands for get the
// same inputs: the source's activations, rounded as the operator would receive them. The source's
// weights are rounded as the bundle stores them. So only the rounding of the result may differ,
// however large the activations are and however deep the model is.
#pragma once

#include "targets/ryzenai/bundle.h"
#include "targets/ryzenai/checks/reference.h"

namespace npuc::ryzenai {

// Only a system failure is an error. `step` is called after each operator.
StatusOr<CheckResult> CheckOperators(const Bundle& bundle, const Reference& reference, int threads,
                                     const std::function<void()>& step);

}  // namespace npuc::ryzenai
