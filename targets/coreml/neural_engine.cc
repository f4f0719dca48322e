#include "targets/coreml/neural_engine.h"

#include <algorithm>
#include <set>

#include "ir/analysis/dense.h"
#include "targets/coreml/mil/ops.h"

namespace npuc::coreml {
namespace {

int64_t LongestAxis(const Value* value) {
  const Ints dims = mil::DimsOf(value);
  return dims.empty() ? 1 : std::ranges::max(dims);
}

// The operand or result with the longest axis.
const Value* LongestOf(const Node& node) {
  return std::ranges::max(std::ranges::max(node.outputs(), {}, LongestAxis),
                          std::ranges::max(node.inputs(), {}, LongestAxis), {}, LongestAxis);
}

}  // namespace

std::string WhyItLeaves(const Node& node) {
  // These run once, when the model is loaded.
  if (mil::IsConstexpr(node)) return "";
  if (node.op_type == "gather" || node.op_type == "select")
    return StrCat("the Neural Engine has no ", node.op_type);
  if (node.output()->type.dtype != DType::kFloat16)
    return "the Neural Engine computes only in fp16, and this counts positions";
  if (LongestAxis(LongestOf(node)) > kLongestAxis)
    return StrCat("an axis is longer than the Neural Engine's ", kLongestAxis);
  return "";
}

Offload LikelyOffload(const Graph& graph, const Layers& layers) {
  std::set<int> lose_matmul;
  std::set<int> lose_attention;
  double weights = 0;
  double lost = 0;
  for (const Node* node : graph.nodes()) {
    const bool is_linear = node->Is(mil::kLinear);
    const double count =
        is_linear ? static_cast<double>(ElementCount(mil::DimsOf(node->input(1)))) : 0;
    weights += count;
    if (LikelyDevice(*node) == Device::kNpu) continue;
    lost += count;
    if (is_linear) lose_matmul.insert(node->origin.layer);
    if (node->op_type == "matmul") lose_attention.insert(node->origin.layer);
  }
  return {.layers = layers.total() - static_cast<int>(lose_matmul.size()),
          .total_layers = layers.total(),
          .matmul_weight_percent = 100 * (1 - lost / weights),
          .attention_layers = layers.repeated - static_cast<int>(lose_attention.size()),
          .total_attention_layers = layers.repeated};
}

std::optional<std::string> ExceededAxis(const Graph& graph) {
  const Value* longest = graph.inputs().front();
  for (const Node* node : graph.nodes())
    longest = std::ranges::max(longest, LongestOf(*node), {}, LongestAxis);
  if (LongestAxis(longest) <= kLongestAxis) return std::nullopt;
  return StrCat("'", longest->name(), "' is ", ToString(longest->type),
                ", and the Neural Engine takes no axis over ", kLongestAxis);
}

}  // namespace npuc::coreml
