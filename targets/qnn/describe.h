#pragma once

#include "targets/qnn/layout.h"
#include "targets/qnn/pipeline.h"
#include "targets/target.h"

namespace npuc::qnn {

// Fills in the placement and the memory of the report, and the nodes and partitions of the
// manifest. A context and its iterator count once.
void DescribeLowered(const Graph& graph, const Pipeline& pipeline, const Layers& layers,
                     const Layout& layout, Build& build);

TargetSummary Summarize(const Report& report);

}  // namespace npuc::qnn
