// One decode step as a Core ML package, or as several that run one after the other.
#pragma once

#include "backends/build.h"
#include "frontends/source.h"
#include "passes/pass_manager.h"

namespace npuc::coreml {

// Runs the strategy's passes up to the decoder graph, but for the quantizer, and then its own.
StatusOr<Build> PlanBundle(Source& source, const BuildOptions& options,
                           std::span<PassHook* const> hooks);

}  // namespace npuc::coreml
