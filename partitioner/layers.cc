#include "partitioner/layers.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <ranges>

#include "ir/ops.h"

namespace npuc {
namespace {

struct Place {
  // The most attentions on a path from the inputs up to and including the node.
  int depth = 0;
  bool feeds_only_attention = false;
  // Whether a matmul, a norm or an attention depends on the node.
  bool is_followed = false;
  bool in_head = false;
};

bool IsHeavy(const Node& node) {
  return Attends(node) || MatMulWeightCount(node) > 0 || node.op_type.ends_with("Normalization");
}

template <typename Visit>
void ForEachReader(const Node& node, Visit visit) {
  for (const Value* output : node.outputs()) {
    if (!output) continue;
    for (const Use& use : output->uses()) visit(*use.node->AncestorIn(*node.graph()));
  }
}

}  // namespace

bool Attends(const Node& node) {
  // The scores are [batch, heads, queries, keys].
  return IsAttention(node) || (node.IsAnyOf({"Softmax"}) && node.output()->type.rank() == 4);
}

Layers AssignLayers(Graph& graph) {
  const std::vector<Node*> nodes = graph.nodes();
  absl::flat_hash_map<const Node*, Place> places = {{nullptr, {}}, {graph.return_node(), {}}};
  int deepest = 0;
  for (Node* node : nodes) {
    int depth = 0;
    node->ForEachOperand([&](const Value& operand) {
      depth = std::max(depth, places.at(operand.producer()).depth);
    });
    depth += Attends(*node) ? 1 : 0;
    places[node].depth = depth;
    node->origin.layer = std::max(depth - 1, 0);
    deepest = std::max(deepest, depth);
  }
  if (deepest == 0) return {};

  for (Node* node : std::views::reverse(nodes)) {
    Place& place = places.at(node);
    int first_fed = deepest;
    bool feeds_other = false;
    ForEachReader(*node, [&](const Node& reader) {
      const Place& next = places.at(&reader);
      feeds_other |= !Attends(reader) && !next.feeds_only_attention;
      first_fed = std::min(first_fed, reader.origin.layer);
      place.is_followed |= next.is_followed || IsHeavy(reader);
    });
    place.feeds_only_attention = !feeds_other && first_fed < deepest && !Attends(*node);
    if (place.feeds_only_attention) node->origin.layer = first_fed;
  }

  Layers layers{.repeated = deepest};
  for (Node* node : nodes) {
    Place& place = places.at(node);
    place.in_head = place.depth == deepest && !place.is_followed && MatMulWeightCount(*node) > 0;
    node->ForEachOperand(
        [&](const Value& operand) { place.in_head |= places.at(operand.producer()).in_head; });
    if (place.in_head) node->origin.layer = deepest;
    layers.has_head |= place.in_head;
  }
  return layers;
}

}  // namespace npuc
