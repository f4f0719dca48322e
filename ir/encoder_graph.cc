#include "ir/encoder_graph.h"

#include <numeric>

#include "ir/infer_types.h"
#include "ir/interface.h"
#include "ir/ops.h"

namespace npuc {
namespace {

Ints CountingUpTo(int64_t length) {
  Ints positions(length);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

Status RetypeEncoder(Model& model, const Type& inputs) {
  Graph& graph = *model.graph;
  const Type result = graph.outputs()[0]->type.WithDim(0, inputs.dim(0));
  for (Value* input : graph.inputs()) input->type = inputs;
  for (const Node* node : graph.nodes()) {
    for (Value* output : node->outputs()) {
      if (output) output->type = {output->type.dtype};
    }
  }
  graph.outputs()[0]->type = result;
  return InferTypes(model);
}

}  // namespace

Type EncoderInputType() {
  return {DType::kInt64, Shape{Dim::Symbol("batch_size"), Dim::Symbol("sequence_length")}};
}

int64_t EncoderVocabulary(const Graph& graph) {
  const Value* tokens = InputNamed(graph, kTokensName);
  for (const Node* node : graph.nodes()) {
    if (node->op_type.starts_with("Gather") && node->input(1) &&
        InputThroughCasts(node->input(1)) == tokens)
      return std::max<int64_t>(node->input(0)->type.dim(0).size(), 0);
  }
  return 0;
}

Value* AddEncoderPositions(Model& model, Node* position) {
  GraphBuilder builder(model, position, "/model/positions");
  Value* length = builder.Dimension(InputNamed(*model.graph, kTokensName), 1);
  return builder.Add("Range", {builder.Integer(0), length, builder.Integer(1)});
}

Status FixEncoderShapes(Model& model, int64_t length) {
  Graph& graph = *model.graph;
  for (Node* node : graph.nodes()) {
    if (node->erased() || node->output()->name() != kEncoderPositionsName) continue;
    Graph::Supersede(*node->output(),
                     *graph.AddConstant(graph.UniqueValueName("fixed"),
                                        Tensor::FromInts({length}, CountingUpTo(length))));
    graph.EraseUnread({node});
  }
  graph.RemoveUnusedConstants();
  return RetypeEncoder(model, {DType::kInt64, Shape{1, length}});
}

Status OpenEncoderShapes(Model& model, int64_t length) {
  Graph& graph = *model.graph;
  const auto has_length = [&](const Value* input) {
    return input->type.static_dims() == Ints{1, length};
  };
  if (!InputNamed(graph, kTokensName) || !std::ranges::all_of(graph.inputs(), has_length) ||
      graph.outputs().size() != 1 || graph.nodes().empty())
    return BadInput("it does not take one text of ", length, " tokens to one result");
  for (Value* constant : std::vector(graph.initializers())) {
    if (constant->name() != kEncoderPositionsName) continue;
    if (constant->type.static_dims() != Ints{length} ||
        constant->initializer()->SmallInts() != CountingUpTo(length))
      return BadInput("its ", kEncoderPositionsName, " do not count from 0 to ", length - 1);
    Graph::Supersede(*constant, *AddEncoderPositions(model, graph.nodes().front()));
  }
  graph.RemoveUnusedConstants();
  return RetypeEncoder(model, EncoderInputType());
}

}  // namespace npuc
