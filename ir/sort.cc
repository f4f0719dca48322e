#include "ir/sort.h"

#include <absl/container/flat_hash_map.h>

namespace npuc {
namespace {

bool IsSorted(const Graph& graph) {
  bool is_sorted = true;
  for (const Node* node : graph.nodes()) {
    node->ForEachOperand([&](const Value& operand) {
      const Node* producer = operand.producer();
      is_sorted &= !producer || producer->graph() != &graph || producer->IsBefore(*node);
    });
  }
  return is_sorted;
}

}  // namespace

Status SortTopologically(Graph& graph) {
  if (IsSorted(graph)) return OkStatus();
  enum class State : uint8_t { kNew, kOpen, kPlaced };
  absl::flat_hash_map<const Node*, State> states;
  const Node* on_cycle = nullptr;

  // Depth first, with a stack of our own: a model may be a chain of a million nodes.
  for (Node* root : graph.nodes()) {
    std::vector<Node*> stack = {root};
    while (!stack.empty() && !on_cycle) {
      Node* node = stack.back();
      if (State& state = states[node]; state == State::kNew) {
        state = State::kOpen;
      } else {
        if (state == State::kOpen) graph.Move(*node, graph.return_node());
        state = State::kPlaced;
        stack.pop_back();
        continue;
      }
      node->ForEachOperand([&](const Value& operand) {
        Node* producer = operand.producer();
        if (!producer || producer->graph() != &graph) return;
        if (states[producer] == State::kOpen) on_cycle = producer;
        if (states[producer] == State::kNew) stack.push_back(producer);
      });
    }
  }
  if (on_cycle) return BadInput("the graph has a cycle through ", Describe(*on_cycle));
  return OkStatus();
}

}  // namespace npuc
