#include "targets/coreml/passes/embedding.h"

#include <algorithm>

#include "ir/analysis/dense.h"
#include "ir/ops.h"
#include "passes/simple/simple_decoder.h"
#include "passes/tables.h"
#include "weights/cast.h"

namespace npuc::coreml {
namespace {

const Value* InputBehindReshapes(const Value* value) {
  while (value && As<op::Reshape>(value->producer())) value = value->producer()->input(0);
  return InputBehindCasts(value);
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
    const Value* tokens = InputBehindReshapes(node->input(1));
    std::optional<Tensor> table = DataBehindReshape(node->input(0));
    if (!tokens || !table || table->dims().size() != 2 || table->element_count() == 0) continue;
    if (tokens->name() == kPositionsName) continue;
    if (is_quantized) table = DequantizedTable(*node);
    if (!table || !IsActivationType(table->dtype()) || node->attributes.Int("axis") != 0)
      return BadInput(Describe(*node), ": its table is stored in a way that npuc does not know");
    const auto looks_up = [](const Use& use) {
      return use.node->op_type.starts_with("Gather") && use.slot == 1;
    };
    if (std::ranges::count_if(node->input(1)->uses(), looks_up) > 1)
      return BadInput("it has per-layer embeddings, and a package takes just one row for a token");
    return Embedding{node->output(), tokens, CastFinite(*table, DType::kFloat16)};
  }
  for (Value* input : graph.inputs()) {
    if (input->type.rank() == 3 && IsActivationType(input->type.dtype)) return Embedding{input};
  }
  return BadInput("it neither looks tokens up in a constant table, nor takes their embeddings");
}

}  // namespace npuc::coreml
