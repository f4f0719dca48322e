// From a source to the planned files of a Ryzen AI bundle.
#pragma once

#include "frontends/source.h"
#include "passes/pass_manager.h"
#include "targets/build.h"

namespace npuc::ryzenai {

// Lowers the source's graph in place.
StatusOr<Build> PlanBundle(Source& source, const BuildOptions& options,
                           std::span<PassHook* const> hooks);

}  // namespace npuc::ryzenai
