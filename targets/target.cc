#include "targets/target.h"

namespace npuc {

NamedTensors ConstantsReadIn(
    const Graph& graph, absl::FunctionRef<std::optional<Tensor>(const Node&, int slot)> stored) {
  NamedTensors constants;
  std::set<const Value*> seen;
  for (const Node* node : graph.nodes()) {
    for (int slot = 0; slot < std::ssize(node->inputs()); ++slot) {
      const Value* operand = node->input(slot);
      const std::optional<Tensor> data = operand ? stored(*node, slot) : std::nullopt;
      if (data && data->element_count() > 0 && seen.insert(operand).second)
        constants.emplace_back(operand->name(), *data);
    }
  }
  return constants;
}

NamedTensors ConstantsOf(const Graph& graph) {
  return ConstantsReadIn(graph,
                         [](const Node& node, int slot) { return node.input(slot)->constant(); });
}

}  // namespace npuc
