#pragma once

#include "ir/graph.h"

namespace npuc {

// Moves each node behind those that it depends on, and leaves a sorted graph as it is.
// A cycle is an error that names one of its nodes.
Status SortTopologically(Graph& graph);

}  // namespace npuc
