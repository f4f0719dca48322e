#include "passes/utils/experts.h"

#include "ir/builder.h"
#include "ir/gelu_experts.h"
#include "weights/formats/dequantize.h"
#include "weights/formats/experts.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"
#include "weights/views/stored_format.h"

namespace npuc {
namespace {

// QMoE -> MoE, with the floats that the blocks stand for.
void DequantizeExperts(Node& node, Model& model) {
  const op::QMoE moe(node);
  const std::array banks = {BankOf(moe, 0), BankOf(moe, 1)};
  if (!banks[0] || !banks[1] || moe.input(op::QMoE::kThirdWeights)) return;
  GraphBuilder builder(model, &node, node.name, node.origin);
  std::vector operands = {moe.x(), moe.router()};
  for (const int fc : {0, 1}) {
    const Tensor rows =
        CastFinite(Transposed(Dequantized(*banks[fc], 4, std::nullopt)), moe.x()->type.dtype);
    const Ints dims = {moe.count(), banks[fc]->n / moe.count(), banks[fc]->k};
    operands.push_back(model.graph->AddConstant(
        model.graph->UniqueValueName(moe.operands(fc).weights()->name() + ".floats"),
        WithStoredFormat(rows, "4-bit").Reshaped(dims)));
    operands.push_back(moe.operands(fc).bias());
  }
  if (!operands.back()) operands.pop_back();
  Attributes attributes = node.attributes;
  attributes.Remove("expert_weight_bits");
  attributes.Remove("block_size");
  Value* result = builder.Add(op::MoE::kInfo.name, operands, std::move(attributes));
  result->producer()->name = node.name;
  ReplaceNode(node, std::array{result});
}

}  // namespace

bool HasExperts(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(),
                             [](const Node* node) { return node->op_type.ends_with("MoE"); });
}

void RestateExperts(ExpertForm form, Model& model) {
  if (form == ExpertForm::kQuickGelu) ApproximateGeluExperts(*model.graph);
  if (form == ExpertForm::kScanned) ExpandGeluExperts(model);
  if (form != ExpertForm::kChannelWise) return;
  for (Node* node : model.graph->nodes()) {
    if (As<op::QMoE>(node) && node->output()) DequantizeExperts(*node, model);
  }
  model.graph->RemoveUnusedConstants();
}

}  // namespace npuc
