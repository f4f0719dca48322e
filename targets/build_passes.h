// The steps that all targets share to run their passes.
#pragma once

#include "frontends/source.h"
#include "passes/pass_manager.h"
#include "targets/build.h"

namespace npuc {

StatusOr<Preparation> PreparationFor(const Source& source, const BuildOptions& options);

// The prepare pipeline, for a target that has no strategy files. Warns of any choice that only a
// target with such files would act on.
StatusOr<Strategy> PreparePipelineFor(const BuildOptions& options, Source& source);

// Runs the strategy, verifies the decoder graph and the final graph, and starts a build that
// records the options and the passes' results.
StatusOr<Build> RunStrategy(const Strategy& strategy, const BuildOptions& options,
                            Compilation& compilation, std::span<PassHook* const> hooks);

}  // namespace npuc
