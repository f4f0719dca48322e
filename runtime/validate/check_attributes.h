#pragma once

#include "ir/graph.h"

namespace npuc {

// Compares what a short run cannot show, such as epsilon or a long window, between a fused operator
// and the part of the source that it stands for.
Status CheckAttributes(const Node& fused, const Graph& source_part);

}  // namespace npuc
