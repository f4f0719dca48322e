// The canonical form is a decoder graph with no choices left, for a runtime that fixes a model's
// interface and feeds it positions itself:
//
//  - Its inputs are the tokens (or their embeddings), the mask and the positions, and then the
//    states of each layer that has any. Its outputs are the logits of every position, and then the
//    same states. All have their usual names.
//  - The mask only gives GroupQueryAttention its lengths. A cache has no other reader, but several
//    layers may share it.
//  - Convolutions and recurrences are layer operators, and take every token as real. The target
//    keeps its padding out of their states.
//  - No other node reduces or normalizes over the positions.
//  - Attention takes Q, K and V apart, and does not rotate. Each RotaryEmbedding reads position_ids
//    and constant tables.
//  - Residual sums and biases are nodes of their own, and Reshape has a constant target.
#pragma once

#include "ir/ops.h"

namespace npuc {

// In order, after the prepare passes.
inline constexpr std::string_view kCanonicalizingPasses[] = {
    "unfuse", "fastgelu_to_gelu", "expose_positions", "settle_interface", "divide_blocks"};

// The input of tokens, or else of their embeddings. Null if there is neither.
Value* SequenceInputOf(const Graph& graph);
// Each GroupQueryAttention, in order.
std::vector<Node*> AttentionsOf(const Graph& graph);

// The error for a model that has no canonical form, or that a target then cannot lower.
template <typename... Pieces>
Status UnsupportedModel(const Pieces&... reason) {
  return BadInput("the target does not cover this model: ", reason...);
}

// The same for the node that `status` complains of. An OK status stays as it is.
Status UnsupportedAt(const Node& node, const Status& status);

// Fails unless the graph has the input and the attention that the canonicalizing passes start from.
Status RequireDecoder(const Graph& graph, bool takes_embeddings);

}  // namespace npuc
