#pragma once

#include "frontends/source.h"
#include "manifests/manifest.h"

namespace npuc {

// Notes on how `source` differs from the commit and the adapter that the bundle was made from.
StatusOr<std::vector<std::string>> CompareOrigins(const Manifest& manifest, const Source& source,
                                                  int threads);

}  // namespace npuc
