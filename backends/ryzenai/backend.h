// The target for AMD's Ryzen AI runtime.
#pragma once

#include "backends/build.h"
#include "frontends/source.h"
#include "passes/pass_manager.h"

namespace npuc::ryzenai {

// Lowers the source's graph in place.
StatusOr<Build> PlanBundle(Source& source, const BuildOptions& options,
                           std::span<PassHook* const> hooks);

}  // namespace npuc::ryzenai
