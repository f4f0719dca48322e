// One decode step as a Core ML package, or as several that run one after the other.
#pragma once

#include "frontends/source.h"
#include "passes/pass_manager.h"
#include "targets/build.h"

namespace npuc::coreml {

// Refuses the options that every target takes but that make no sense for Core ML.
Status CheckBuildOptions(const BuildOptions& options);

// Runs the prepare passes, except for the quantizer, and then the passes of this target.
StatusOr<Build> PlanBundle(Source& source, const BuildOptions& options,
                           std::span<PassHook* const> hooks);

}  // namespace npuc::coreml
