// Whether a program has the functions, inputs and outputs that its callers count on. `packages` has
// the sizes, and the programs that come before it.
#pragma once

#include "targets/coreml/packages.h"

namespace npuc::coreml {

Status CheckStepInterface(const mil::Program& program, const Packages& packages, bool has_logits);

// The three kinds of package in the stateful form.
Status CheckLookupInterface(const mil::Program& program, const Packages& packages);
Status CheckChunkInterface(const mil::Program& program, const Packages& packages);
Status CheckHeadInterface(const mil::Program& program, const Packages& packages);

}  // namespace npuc::coreml
