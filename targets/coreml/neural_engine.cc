#include "targets/coreml/neural_engine.h"

#include <algorithm>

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

Work WorkOfMil(const Node& node) {
  return {node.Is(mil::kLinear) ? ElementCount(mil::DimsOf(node.input(1))) : 0,
          node.op_type == "matmul", node.op_type == "rsqrt" ? 1 : 0};
}

std::optional<std::string> ExceededAxis(const Graph& graph) {
  const Value* longest = graph.inputs().front();
  for (const Node* node : graph.nodes()) {
    // A lookup runs on the CPU in any case, and a matrix counts with the operator that reads it.
    if (node->op_type != "gather" && !mil::IsConstexpr(*node))
      longest = std::ranges::max(longest, LongestOf(*node), {}, LongestAxis);
  }
  if (LongestAxis(longest) <= kLongestAxis) return std::nullopt;
  return StrCat("'", longest->name(), "' is ", ToString(longest->type),
                ", and the Neural Engine takes no axis over ", kLongestAxis);
}

}  // namespace npuc::coreml
