#pragma once

#include "targets/ryzenai/bundle.h"
#include "validate/prompt.h"

namespace npuc::ryzenai {

// Runs the bundle on the CPU operator library, and compares it with its source: each operator
// alone, and then the logits. The bundle must have passed the structural checks.
Status CompareWithSource(const Bundle& bundle, const Source& source, const CompareOptions& options,
                         Validation& validation);

}  // namespace npuc::ryzenai
