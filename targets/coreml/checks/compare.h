#pragma once

#include "targets/coreml/packages.h"
#include "validate/prompt.h"

namespace npuc::coreml {

// Separates the palettes' loss from every other error. The check "weights" bounds that loss for
// each matrix. The checks "range", "cache" and "logits" then run the packages, and compare them
// with a source that has the packages' own matrices.
Status CompareWithSource(const Packages& packages, const Manifest& manifest, const Source& source,
                         const CompareOptions& options, Validation& validation);

}  // namespace npuc::coreml
