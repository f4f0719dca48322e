#pragma once

#include "ir/graph.h"

namespace npuc {

struct Layers {
  // The number of decoder layers. A graph with no mixer counts as one layer.
  int repeated = 1;
  // Whether a language-model head follows the decoder layers. It counts as one more layer.
  bool has_head = false;

  int total() const { return repeated + (has_head ? 1 : 0); }
  bool IsHead(int layer) const { return has_head && layer == repeated; }
};

// Whether the node is an attention operator, or the Softmax of an attention that is spelled out.
bool Attends(const Node& node);

// Sets each node's layer from the structure of the graph, in linear time.
//
// Each layer has one mixer, the part that passes information between tokens. A mixer is either an
// attention, or the nodes between two projections (matmuls with weights) that carry a state from a
// graph input to a graph output, such as a short convolution or a recurrence. States with no
// projection between them belong to the same mixer.
//
// Layer i holds the (i + 1)th mixer on the way from the inputs, the nodes that feed only that
// mixer, and the nodes that follow it up to the next layer. A fused norm that also produces the
// residual feeds more than the next mixer, so it stays in the earlier layer. The head is the last
// projection, if no norm follows it, with the element-wise nodes after it.
Layers AssignLayers(Graph& graph);

}  // namespace npuc
