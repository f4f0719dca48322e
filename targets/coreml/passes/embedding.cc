#include "targets/coreml/passes/embedding.h"

#include <algorithm>

#include "ir/analysis/dense.h"
#include "ir/ops.h"
#include "passes/tables.h"
#include "weights/cast.h"

namespace npuc::coreml {
namespace {

const Value* InputBehindReshapes(const Value* value) {
  while (value && As<op::Reshape>(value->producer())) value = value->producer()->input(0);
  return InputBehindCasts(value);
}

}  // namespace

StatusOr<Embedding> FindEmbedding(const Graph& graph) {
  for (const Node* node : graph.nodes()) {
    const bool is_quantized = node->Is({kMicrosoft, "GatherBlockQuantized"});
    if (!is_quantized && !node->IsAnyOf({"Gather"})) continue;
    const Value* tokens = InputBehindReshapes(node->input(1));
    std::optional<Tensor> table = DataBehindReshape(node->input(0));
    if (!tokens || !table || table->dims().size() != 2 || table->element_count() == 0) continue;
    if (is_quantized) table = DequantizedTable(*node);
    if (!table || !IsActivationType(table->dtype()) || node->attributes.Int("axis") != 0)
      return BadInput(Describe(*node), ": its table is stored in a way that npuc does not know");
    return Embedding{node->output(), tokens, CastFinite(*table, DType::kFloat16)};
  }
  for (Value* input : graph.inputs()) {
    if (input->type.rank() == 3 && IsActivationType(input->type.dtype)) return Embedding{input};
  }
  return BadInput("it neither looks tokens up in a constant table, nor takes their embeddings");
}

}  // namespace npuc::coreml
