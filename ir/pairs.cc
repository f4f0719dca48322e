#include "ir/pairs.h"

#include <cmath>

#include "ir/ops.h"

namespace npuc {
namespace {

// Before this opset, only ONNX Runtime's own operators take 16-bit integers.
constexpr int64_t kOpsetOfPairs = 21;

std::optional<PairGrid> GridOfHalf(const Node& half) {
  if (!IsHalfOfPair(half)) return std::nullopt;
  const float scale = ScalarOf(half.input(1)).value_or(0);
  const std::optional<Tensor> zero_point = half.input(2)->constant();
  std::array<uint16_t, 1> zero{};
  if (!std::isfinite(scale) || scale <= 0 || !zero_point || zero_point->element_count() != 1 ||
      !zero_point->Read(0, WritableBytes(zero)).ok())
    return std::nullopt;
  return PairGrid{scale, zero[0]};
}

}  // namespace

ResultTypes op::ContribQuantize::Infer(const Node& node) {
  if (!node.input(0)) return BadInput("it has no input");
  return std::vector{
      Type{node.input(2) ? node.input(2)->type.dtype : DType::kUint8, node.input(0)->type.shape}};
}

ResultTypes op::ContribDequantize::Infer(const Node& node) {
  if (!node.input(0) || !node.input(1)) return BadInput("it needs an input and a scale");
  return std::vector{Type{node.input(1)->type.dtype, node.input(0)->type.shape}};
}

PairGrid PairGrid::Spanning(float least, float greatest) {
  const float step = std::max((greatest - least) / UINT16_MAX, 0x1p-17F);
  int exponent = 0;
  const float fraction = std::frexp(step, &exponent);
  const float scale = std::ldexp(std::ceil(256 * fraction), exponent - 8);
  return {scale, static_cast<int>(std::lround(-least / scale))};
}

bool IsHalfOfPair(const Node& node) {
  return (node.op_type == "QuantizeLinear" || node.op_type == "DequantizeLinear") &&
         node.input(2) && node.input(2)->type.dtype == DType::kUint16;
}

std::optional<Pair> PairStartingAt(Node* node) {
  if (!node || node->op_type != "QuantizeLinear" || node->output()->uses().size() != 1)
    return std::nullopt;
  Node* reader = node->output()->uses()[0].node;
  const std::optional<PairGrid> grid = GridOfHalf(*node);
  if (!grid || reader->op_type != "DequantizeLinear" || GridOfHalf(*reader) != grid)
    return std::nullopt;
  return Pair{node, reader, *grid};
}

std::vector<Pair> PairsOf(const Graph& graph) {
  std::vector<Pair> pairs;
  for (Node* node : graph.nodes()) {
    if (const std::optional<Pair> pair = PairStartingAt(node)) pairs.push_back(*pair);
  }
  return pairs;
}

Value* AddPair(GraphBuilder builder, Value* x, PairGrid grid) {
  const std::string_view domain = builder.model().opset("") >= kOpsetOfPairs ? "" : kMicrosoft;
  std::array zero = {static_cast<uint16_t>(grid.zero_point)};
  Value* scale = builder.Scalar(x->type.dtype, grid.scale);
  Value* zero_point = builder.Constant(
      "zero_point",
      Tensor::FromBytes(DType::kUint16, {}, std::string(AsText(WritableBytes(zero)))));
  Value* integers = builder.Add({domain, "QuantizeLinear"}, {x, scale, zero_point});
  return builder.Add({domain, "DequantizeLinear"}, {integers, scale, zero_point});
}

void RemovePairs(Graph& graph) {
  for (const Pair& pair : PairsOf(graph)) {
    Graph::ReplaceUses(*pair.result(), *pair.input());
    graph.EraseUnread({pair.dequantize});
  }
  graph.RemoveUnusedConstants();
}

}  // namespace npuc
