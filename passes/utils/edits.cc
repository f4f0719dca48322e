#include "passes/utils/edits.h"

#include <algorithm>

namespace npuc {

Value* InsertCast(OpName op, Value& value, DType dtype, Node* position,
                  const PassContext& context) {
  Graph& graph = context.graph();
  const std::string name = StrCat(value.name(), ".", Name(dtype));
  Node* cast = graph.Insert(position, op, graph.UniqueNodeName(name), std::array{&value});
  cast->attributes.Set("to", static_cast<int64_t>(dtype));
  const Node* neighbour = value.producer() ? value.producer() : position;
  cast->origin = {.layer = neighbour->origin.layer, .pass = context.pass_name()};
  // A model of nothing but contrib operators need not have imported the default domain.
  if (context.model().opset("") == 0) context.model().SetOpset("", 13);

  Value* result = cast->AddOutput(graph.UniqueValueName(name), value.type.As(dtype));
  result->source = value.source;
  return result;
}

GraphBuilder BuilderAfter(const Node& node, const PassContext& context) {
  return {context.model(),
          node.next(),
          node.name,
          {node.origin.layer, context.pass_name(), node.origin.source_nodes}};
}

void ReplaceAndSweep(Value& old, Value& fresh) {
  if (fresh.producer()) {
    fresh.type =
        old.IsGraphOutput() ? old.type.FilledFrom(fresh.type) : fresh.type.FilledFrom(old.type);
  }
  Graph::Supersede(old, fresh);
  old.graph()->EraseUnread({old.producer()});
}

bool ReadsOnlyShape(const Node& node) { return node.IsAnyOf({"Shape", "Size"}); }

void SetConstantInput(Node& node, int slot, const Tensor& data) {
  Graph& graph = *node.graph();
  Value& old = *node.input(slot);
  Value* fresh = graph.AddConstant(graph.UniqueValueName(old.name() + ".scaled"), data);
  if (old.kind() == Value::Kind::kConstant && old.uses().size() == 1 && old.graph() == &graph) {
    Graph::Supersede(old, *fresh);
  } else {
    node.SetInput(slot, fresh);
  }
}

Node* SoleReader(const Value& value) {
  Node* reader = nullptr;
  for (const Use& use : value.uses()) {
    if (ReadsOnlyShape(*use.node) || use.node == reader) continue;
    if (reader || use.node->is_return() || use.node->graph() != value.graph()) return nullptr;
    reader = use.node;
  }
  return reader;
}

Node* ProducerOf(const Value* value, std::initializer_list<std::string_view> types) {
  return value && value->producer() && value->producer()->IsAnyOf(types) ? value->producer()
                                                                         : nullptr;
}

bool EraseIfUnused(Node& node) {
  const auto is_read = [](const Value* value) { return value && !value->uses().empty(); };
  if (std::ranges::any_of(node.outputs(), is_read)) return false;
  node.graph()->Erase(node);
  return true;
}

}  // namespace npuc
