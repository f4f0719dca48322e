// The runtime of a static pipeline feeds neither a mask nor positions, but two lengths:
//
//   position_ids = past_seq_len + 1 - sequence + Range(sequence)
//
// Each KV cache is a buffer of the longest sequence, and the batch is 1.
#include "ir/attribute_defaults.h"
#include "ir/infer_types.h"
#include "passes/lower/canonical_form.h"
#include "targets/qnn/layout.h"
#include "targets/qnn/passes/passes.h"

namespace npuc::qnn {
namespace {

using op::Gqa;

Value* PositionsFrom(GraphBuilder builder, Value* tokens, Value* last) {
  Value* length = builder.Dimension(tokens, 1);
  Value* one = builder.Integer(1);
  Value* offsets = builder.Add("Range", {builder.Add("Sub", {one, length}), one, one});
  Value* positions = builder.Add("Add", {builder.Cast(last, DType::kInt64), offsets});
  positions->type = tokens->type.As(DType::kInt64);
  return positions;
}

Status FixCaches(PassContext& context) {
  Graph& graph = context.graph();
  Value* tokens = PortOf(graph, Port::kTokens);
  Value* given_positions = PortOf(graph, Port::kPositions);
  tokens->type = tokens->type.WithDim(0, 1);
  Value* last = graph.AddInput(std::string(kLastName), {DType::kInt32, Shape{1, 1}});
  Value* max_length = graph.AddInput(std::string(kMaxLengthName), {DType::kInt32, Shape{1}});
  Value* positions = PositionsFrom(
      {context.model(), graph.nodes()[0], "/positions", {0, context.pass_name()}}, tokens, last);
  graph.Rename(*positions, graph.UniqueValueName(kTokenPositionsName));
  Graph::ReplaceUses(*given_positions, *positions);

  std::vector inputs = {tokens, last, max_length};
  std::vector<Node*> lengths;
  for (Node* node : AttentionsOf(graph)) {
    for (const auto& [slot, length] :
         {std::pair{Gqa::kKeyLengths, last}, {Gqa::kTotalLength, max_length}}) {
      lengths.push_back(node->input(slot)->producer());
      node->SetInput(slot, length);
    }
    for (const int half : {0, 1}) {
      Value* past = node->input(Gqa::kPastKey + half);
      past->type = past->type.WithDim(0, 1).WithDim(2, context.contract().max_seq_len);
      if (Value* present = PresentOf(*node, half)) present->type = past->type;
    }
    // A window that spans the whole cache never hides a key.
    if (node->attributes.Int("local_window_size") >= context.contract().max_seq_len)
      node->attributes.Set("local_window_size", -1);
    // The provider refuses smooth_softmax, even where it is 0.
    DropSpelledOutDefaults(*node);
    context.Count();
  }
  for (const State& state : StatesOf(graph)) {
    state.present->type = state.past->type = state.past->type.WithDim(0, 1);
    inputs.push_back(state.past);
  }
  graph.EraseUnread(lengths);
  graph.SetInputs(inputs);
  graph.outputs()[0]->type = graph.outputs()[0]->type.WithDim(0, 1);
  return InferTypes(context.model());
}

const Registered kPass(
    {std::string(kFixCaches),
     "For qnn: fixes each KV cache's length, and counts positions from two lengths",
     {{"", FixCaches}},
     npuc::Stage::kFixed});

}  // namespace
}  // namespace npuc::qnn
