#include "exec/cut_decoder.h"

#include <ranges>

#include "exec/logits.h"
#include "ir/builder.h"
#include "ir/extract.h"
#include "ir/interface.h"
#include "ir/ops.h"

namespace npuc {
namespace {

// The last value before a matmul from which alone the logits follow, or null.
Value* InputOfHead(const Graph& graph, Value& logits) {
  const absl::flat_hash_set<const Value*> varying = VaryingValues(graph);
  absl::flat_hash_set<Value*> needed = {&logits};
  bool has_matmul = false;
  const std::vector<Node*> nodes = graph.nodes();
  for (const Node* node : std::views::reverse(nodes)) {
    if (std::ranges::count_if(node->outputs(),
                              [&](Value* output) { return needed.erase(output) > 0; }) == 0)
      continue;
    node->ForEachOperand([&](Value& operand) {
      if (varying.contains(&operand)) needed.insert(&operand);
    });
    has_matmul |= MatMulWeightCount(*node) > 0;
    if (has_matmul && needed.size() == 1) return *needed.begin();
  }
  return nullptr;
}

}  // namespace

absl::flat_hash_set<const Value*> VaryingValues(const Graph& graph) {
  absl::flat_hash_set<const Value*> varying(graph.inputs().begin(), graph.inputs().end());
  absl::erase_if(varying, [](const Value* input) { return input->initializer() != nullptr; });
  for (const Node* node : graph.nodes()) {
    bool varies = false;
    node->ForEachOperand([&](const Value& operand) { varies |= varying.contains(&operand); });
    if (varies) varying.insert(node->outputs().begin(), node->outputs().end());
  }
  return varying;
}

CutDecoder CutDecoder::Of(const Model& decoder) {
  CutDecoder cut{Clone(decoder)};
  Graph& graph = *cut.body.graph;
  Value* logits = PortOf(graph, Port::kLogits);
  Value* hidden = logits ? InputOfHead(graph, *logits) : nullptr;
  if (!hidden || hidden->type.rank() != 3 || hidden->type.dim(1).is_static() || !hidden->producer())
    return cut;
  Model head = Extract(cut.body, {&hidden, 1}, {&logits, 1});
  // A head that keeps only the last position must see the steps as the body does.
  if (head.graph->inputs().size() != 1 || logits->type.dim(1).is_static()) return cut;
  cut.head = std::move(head);
  Value* copy = GraphBuilder(cut.body, graph.return_node(), "hidden").Add("Identity", {hidden});
  const Type type = copy->type;
  Graph::Supersede(*logits, *copy);
  copy->type = type;
  copy->port = {Port::kLogits};
  graph.EraseUnread({logits->producer()});
  graph.RemoveUnusedConstants();
  return cut;
}

StatusOr<Array> CutDecoder::Logits(const Array& rows, int64_t first, int64_t count,
                                   const RunOptions& options) const {
  const size_t row_bytes = rows.bytes.size() / rows.dims[0];
  Array part{
      rows.dtype, {count, rows.dims[1]}, rows.bytes.substr(first * row_bytes, count * row_bytes)};
  if (!head) return part;
  part.dims.insert(part.dims.begin(), 1);
  Steps steps{Trace(1)};
  steps.feeds[0][head->graph->inputs()[0]->name()] = std::move(part);
  ABSL_ASSIGN_OR_RETURN(Trace trace, RunSteps(*head, steps, options));
  return RealLogits(std::move(trace), std::array{RealRows{0, count, count}});
}

}  // namespace npuc
