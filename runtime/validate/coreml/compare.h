#pragma once

#include "runtime/validate/compare.h"
#include "runtime/validate/coreml/packages.h"

namespace npuc::coreml {

// Keeps what the palettes lose apart from all else. The check "weights" bounds that loss for each
// matrix. The checks "range", "cache" and "logits" then run the packages, and compare them with the
// source in which those very matrices stand.
Status CompareWithSource(const Packages& packages, const Manifest& manifest, const Source& source,
                         const CompareOptions& options, Validation& validation);

}  // namespace npuc::coreml
