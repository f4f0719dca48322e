#pragma once

#include "ir/graph.h"

namespace npuc::coreml {

// Turns a lowered graph's inputs and outputs, which may lack the logits, into those of a decode
// step: under its names, in its shapes, and with all layers' caches in one.
Status GiveInterface(Graph& graph, bool has_logits);

}  // namespace npuc::coreml
