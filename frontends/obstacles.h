// Kinds of ONNX export that people often have, and that no NPU takes.
#pragma once

#include "ir/graph.h"

namespace npuc {

// Refuses weights that are stored in the order of one GPU's kernels.
Status RefusePrepacked(const Graph& graph);

// Says what kind of export the graph is and what to give instead, or "" for an ordinary export.
// Stock ONNX Runtime still runs such a graph.
std::string FindObstacle(const Graph& graph);

}  // namespace npuc
