#pragma once

#include "ir/graph.h"

namespace npuc::coreml {

// Gives a lowered graph, which may lack the logits, the interface of a decode step: its names, its
// shapes, and all layers' KV caches stacked together.
Status GiveInterface(Graph& graph, bool has_logits);

}  // namespace npuc::coreml
