#pragma once

#include "ir/graph.h"

namespace npuc {

struct Layers {
  // The repeated layers. A model with none is one layer.
  int repeated = 1;
  bool has_head = false;

  int total() const { return repeated + (has_head ? 1 : 0); }
  bool IsHead(int layer) const { return has_head && layer == repeated; }
};

// Whether the node is an attention, or the Softmax of one that is still spelled out.
bool Attends(const Node& node);

// Sets each node's layer from the structure of the graph.
//
// Layer i holds the (i + 1)th attention on the way from the inputs, what is computed only for that
// attention, and what follows it. The norm that ends the MLP's residual block also feeds the next
// layer's residual, so it stays with the MLP. The head is the matmul that nothing but element-wise
// work follows, and that work.
Layers AssignLayers(Graph& graph);

}  // namespace npuc
