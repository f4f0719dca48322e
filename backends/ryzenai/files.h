#pragma once

#include "backends/build.h"
#include "frontends/source.h"

namespace npuc::ryzenai {

// Plans the bundle's files from the lowered source. With `split`, each partition is also a model.
Status LayOutFiles(const Source& source, const WeightPlan& weights, bool split, Build& build);

}  // namespace npuc::ryzenai
