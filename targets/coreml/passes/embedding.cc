#include "targets/coreml/passes/embedding.h"

#include <algorithm>

#include "ir/ops.h"
#include "passes/lower/canonical_form.h"
#include "passes/utils/tables.h"

namespace npuc::coreml {
namespace {

const Value* InputThroughReshapes(const Value* value) {
  while (value && As<op::Reshape>(value->producer())) value = value->producer()->input(0);
  return InputThroughCasts(value);
}

}  // namespace

std::optional<Tensor> TableOfPositions(const Value* rows, const Stepper& stepper) {
  const Node* lookup = rows ? rows->producer() : nullptr;
  if (!lookup || !lookup->IsAnyOf({"Gather"}) || lookup->attributes.Int("axis") != 0)
    return std::nullopt;
  std::optional<Tensor> table = lookup->input(0)->constant();
  const bool is_table = table && table->dims().size() == 2 && IsActivationType(table->dtype());
  return is_table && stepper.IsPosition(*lookup->input(1)) ? table : std::nullopt;
}

StatusOr<Embedding> FindEmbedding(const Graph& graph) {
  for (const Node* node : graph.nodes()) {
    const bool is_quantized = node->Is({kMicrosoft, "GatherBlockQuantized"});
    if (!is_quantized && !node->IsAnyOf({"Gather"})) continue;
    const Value* tokens = InputThroughReshapes(node->input(1));
    std::optional<Tensor> table = DataThroughReshape(node->input(0));
    if (!tokens || !table || table->dims().size() != 2 || table->element_count() == 0) continue;
    if (tokens->port.role == Port::kPositions) continue;
    if (is_quantized) table = DequantizedTable(*node);
    if (!table || !IsActivationType(table->dtype()) || node->attributes.Int("axis") != 0)
      return BadInput(Describe(*node), ": its table is stored in a way that npuc does not know");
    const auto looks_up = [](const Use& use) {
      return use.node->op_type.starts_with("Gather") && use.slot == 1;
    };
    if (std::ranges::count_if(node->input(1)->uses(), looks_up) > 1)
      return BadInput("it has per-layer embeddings, and a package takes just one row for a token");
    return Embedding{node->output(), tokens, table};
  }
  if (Value* input = SequenceInputOf(graph); input && input->port.role != Port::kTokens)
    return Embedding{input};
  return BadInput("it neither looks tokens up in a constant table, nor takes their embeddings");
}

}  // namespace npuc::coreml
