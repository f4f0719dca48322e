// Runs a mixture of experts one expert at a time, so that memory does not depend on their number.
// Each expert is a model of its own, in which the same stock operator has only that expert.
#pragma once

#include "exec/array.h"
#include "ir/graph.h"

namespace npuc {

// Whether the node is a MoE or a QMoE with top-k routing, of which only the rows and the router's
// logits vary.
bool CanRunByExpert(const Node& node);

// A token that chooses an expert, and what the expert's result counts for it.
struct ExpertShare {
  size_t token;
  float weight;
};

// For each expert, the tokens that choose it. A tie goes to the later expert, as in ONNX Runtime.
std::vector<std::vector<ExpertShare>> RouteTokens(const Node& node, std::span<const float> logits);

// The node's result for each pair of rows and logits. An expert that no token chooses is not read.
StatusOr<std::vector<Array>> RunByExpert(const Model& model, const Node& node,
                                         std::span<const Array* const> rows,
                                         std::span<const Array* const> logits, int threads);

}  // namespace npuc
