// What every target does about the prepare passes.
#pragma once

#include "backends/build.h"
#include "frontends/source.h"

namespace npuc {

StatusOr<Preparation> PreparationFor(const Source& source, const BuildOptions& options);

// A build with no more than the options in its manifest, and the source's census in its report.
Build StartBuild(const Graph& graph, const BuildOptions& options, const Strategy& strategy);

// Adds what the strategy's passes did, given their results in the report.
void RecordPasses(const Strategy& strategy, const Compilation& compilation, Build& build);

}  // namespace npuc
