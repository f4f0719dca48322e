#include "passes/simple/simple_decoder.h"

#include <algorithm>

namespace npuc {

std::string PastName(size_t attention, int half) {
  return StrCat("past_key_values.", attention, half == 0 ? ".key" : ".value");
}

std::string PresentName(size_t attention, int half) {
  return StrCat("present.", attention, half == 0 ? ".key" : ".value");
}

Value* InputNamed(const Graph& graph, std::string_view name) {
  const auto found = std::ranges::find(graph.inputs(), name, &Value::name);
  return found == graph.inputs().end() ? nullptr : *found;
}

std::vector<Node*> AttentionsOf(const Graph& graph) {
  std::vector<Node*> nodes = graph.nodes();
  std::erase_if(nodes, [](const Node* node) { return !As<op::Gqa>(node); });
  return nodes;
}

Status UncoveredAt(const Node& node, const Status& status) {
  return absl::IsInvalidArgument(status) ? Uncovered(Describe(node), ": ", status.message())
                                         : status;
}

Status RequireTokensAndAttention(const Graph& graph) {
  const Value* tokens = InputNamed(graph, kTokensName);
  if (!tokens || tokens->type.rank() != 2)
    return Uncovered("it has no input ", kTokensName, " of [batch, sequence]");
  if (AttentionsOf(graph).empty()) {
    return Uncovered(
        "it has no GroupQueryAttention; --target onnx --dry-run says why none was raised");
  }
  return OkStatus();
}

}  // namespace npuc
