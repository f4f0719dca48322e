#pragma once

#include "backends/build.h"
#include "frontends/source.h"

namespace npuc::ryzenai {

// Plans the bundle's files from the lowered source.
Status LayOutFiles(const Source& source, const WeightPlan& weights, const BuildOptions& options,
                   Build& build);

}  // namespace npuc::ryzenai
