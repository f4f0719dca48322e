// A simple decoder is a decoder graph with no choices left, for a runtime that fixes a model's
// interface and feeds it positions itself:
//
//  - Its inputs are input_ids, attention_mask and position_ids, and then the keys and the values of
//    each attention. Its outputs are the logits of every position, and then the same caches.
//  - The mask only gives GroupQueryAttention its lengths. A cache has no other reader.
//  - No other node reduces or normalizes over the positions.
//  - Attention takes Q, K and V apart, and does not rotate. Each RotaryEmbedding reads position_ids
//    and constant tables.
//  - Residual sums and biases are nodes of their own, and Reshape has a constant target.
#pragma once

#include "ir/ops.h"

namespace npuc {

// In order, behind the prepare passes.
inline constexpr std::string_view kSimplifyingPasses[] = {
    "unfuse", "fastgelu_to_gelu", "expose_positions", "settle_interface", "divide_blocks"};

inline constexpr std::string_view kTokensName = "input_ids";
inline constexpr std::string_view kMaskName = "attention_mask";
inline constexpr std::string_view kPositionsName = "position_ids";
inline constexpr std::string_view kLogitsName = "logits";

// `half` is 0 for the keys, and 1 for the values.
std::string PastName(size_t attention, int half);
std::string PresentName(size_t attention, int half);

// Null if there is none.
Value* InputNamed(const Graph& graph, std::string_view name);

// Each GroupQueryAttention, in order.
std::vector<Node*> AttentionsOf(const Graph& graph);

// The error for a model that cannot become a simple decoder, or that a target then cannot lower.
template <typename... Pieces>
Status Uncovered(const Pieces&... reason) {
  return BadInput("the target does not cover this model: ", reason...);
}

// The same for the node that `status` complains of. An OK status stays as it is.
Status UncoveredAt(const Node& node, const Status& status);

// Fails unless the graph has tokens and attention, which the simplifying passes start from.
Status RequireTokensAndAttention(const Graph& graph);

}  // namespace npuc
