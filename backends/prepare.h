// What every target does to run its passes.
#pragma once

#include "backends/build.h"
#include "frontends/source.h"
#include "passes/pass_manager.h"

namespace npuc {

StatusOr<Preparation> PreparationFor(const Source& source, const BuildOptions& options);

// A build with no more than the options in its manifest, and the source's census in its report.
Build StartBuild(const Graph& graph, const BuildOptions& options, const Strategy& strategy);

// Runs the strategy, verifies the graph, and records in the build what the passes did.
Status RunStrategy(const Strategy& strategy, Compilation& compilation,
                   std::span<PassHook* const> hooks, Build& build);

}  // namespace npuc
