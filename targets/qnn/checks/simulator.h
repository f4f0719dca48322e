#pragma once

#include "targets/qnn/bundle.h"

namespace npuc::qnn {

// Adds the check "simulator": the models that the runtime would load, run by the provider at
// `library`, give the logits that they give on the CPU.
Status CheckOnSimulator(const Bundle& bundle, const fs::path& library,
                        const CompareOptions& options, Validation& validation);

}  // namespace npuc::qnn
