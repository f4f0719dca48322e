#include "targets/qnn/tiles.h"

#include <absl/strings/match.h>

#include "ir/ops.h"
#include "support/half.h"
#include "targets/qnn/passes/passes.h"

namespace npuc::qnn {
namespace {

constexpr int64_t kTileWidth = 64;

// N for the type [N] or [1, 1, N] in fp16, and otherwise 0.
int64_t RowWidth(const Type& type) {
  const Ints dims = type.static_dims().value_or(Ints());
  const bool is_row = dims.size() == 1 || (dims.size() == 3 && dims[0] == 1 && dims[1] == 1);
  return is_row && type.dtype == DType::kFloat16 ? dims.back() : 0;
}

bool ConvertsSlowly(const Use& use) {
  const Node& reader = *use.node;
  return !reader.is_return() && !As<op::Reshape>(&reader) && !As<op::MatMulNBits>(&reader) &&
         !IsHalfOfPair(reader) && (As<op::Add>(&reader) || !IsBetweenPairs(reader));
}

void TileProduct(Model& model, const Pair& pair) {
  Value* y = pair.result();
  const int64_t width = RowWidth(y->type);
  std::vector<Use> readers = y->uses();
  std::erase_if(readers, std::not_fn(ConvertsSlowly));
  if (readers.empty() || width <= kTileWidth || width % kTileWidth != 0) return;

  Node& first = *readers[0].node;
  const bool is_sum = readers.size() == 1 && As<op::Add>(&first) &&
                      RowWidth(first.input(1 - readers[0].slot)->type) == width;
  GraphBuilder builder(model, is_sum ? &first : pair.dequantize->next(),
                       StrCat(pair.dequantize->name, kTileInfix));
  const Ints tiled = {1, width / kTileWidth, kTileWidth};
  Value* tiles = AddPair(builder, builder.Reshape(y, tiled), pair.grid);
  if (is_sum) {
    std::vector operands = {tiles, builder.Reshape(first.input(1 - readers[0].slot), tiled)};
    if (readers[0].slot == 1) std::ranges::reverse(operands);
    Graph::Supersede(*first.output(),
                     *builder.Reshape(builder.Add("Add", operands), {1, 1, width}));
    model.graph->Erase(first);
    return;
  }
  Value* clipped = builder.Add("Clip", {tiles, builder.Scalar(DType::kFloat16, -kLargestFp16),
                                        builder.Scalar(DType::kFloat16, kLargestFp16)});
  Value* row = builder.Reshape(clipped, {1, 1, width});
  for (const auto& [reader, slot] : readers) reader->SetInput(slot, row);
}

// The pair whose result `value` is.
std::optional<Pair> PairGiving(const Value& value) {
  const Node* last = value.producer();
  return last && IsHalfOfPair(*last) ? PairStartingAt(last->input(0)->producer()) : std::nullopt;
}

// If `tiles` holds just the values of a row of `width`, returns that row.
Value* RowOfTiles(const Value& tiles, int64_t width) {
  const std::optional<Pair> pair = PairGiving(tiles);
  const Node* reshape = (pair ? *pair->input() : tiles).producer();
  if (!As<op::Reshape>(reshape) || RowWidth(reshape->input(0)->type) != width ||
      tiles.type.static_dims() != Ints{1, width / kTileWidth, kTileWidth})
    return nullptr;
  Value* row = reshape->input(0);
  const std::optional<Pair> earlier = PairGiving(*row);
  return !pair || (earlier && earlier->grid == pair->grid) ? row : nullptr;
}

void UntileProduct(Graph& graph, Node& reshape) {
  Node* inner = reshape.input(0)->producer();
  Value& result = *reshape.output();
  const int64_t width = RowWidth(result.type);
  if (!inner || !inner->IsAnyOf({"Add", "Clip"}) || width == 0 || result.type.rank() != 3) return;
  Value* first = RowOfTiles(*inner->input(0), width);
  if (!first) return;
  if (inner->op_type == "Clip") {
    if (ScalarOf(inner->input(1)) != -kLargestFp16 || ScalarOf(inner->input(2)) != kLargestFp16)
      return;
    Graph::ReplaceUses(result, *first);
  } else {
    Value* second = RowOfTiles(*inner->input(1), width);
    if (!second) return;
    Node& sum = *graph.Insert(&reshape, inner->op(), graph.UniqueNodeName("Add"),
                              std::array{first, second});
    Graph::Supersede(result, *sum.AddOutput(graph.UniqueValueName("sum"), result.type));
  }
  graph.EraseUnread({&reshape});
}

}  // namespace

void TileProducts(Model& model) {
  for (const Pair& pair : PairsOf(*model.graph)) {
    if (As<op::MatMulNBits>(pair.input()->producer())) TileProduct(model, pair);
  }
}

void UntileProducts(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (!node->erased() && As<op::Reshape>(node) && absl::StrContains(node->name, kTileInfix))
      UntileProduct(graph, *node);
  }
}

}  // namespace npuc::qnn
