#include "targets/coreml/passes/pieces.h"

#include <algorithm>

#include "targets/coreml/neural_engine.h"

namespace npuc::coreml {
namespace {

constexpr int64_t kMostEqualPieces = 32;

int64_t WidthOf(const Value* value) { return value->type.dim(-1).size(); }

}  // namespace

Ints PieceWidths(int64_t width) {
  const int64_t fewest = std::max<int64_t>(CeilDiv(width, kLongestAxis), 1);
  for (int64_t count = fewest; count <= kMostEqualPieces; ++count) {
    if (width % count == 0) return Ints(count, width / count);  // NOLINT(*-braced-init-list)
  }
  Ints widths(fewest, CeilDiv(width, fewest));
  widths.back() -= fewest * widths[0] - width;
  return widths;
}

std::vector<Value*> PiecesOf(Value* x) {
  const Node* join = x->producer();
  const bool has_pieces = WidthOf(x) > kLongestAxis && join && join->op_type == "concat" &&
                          WidthOf(join->input(0)) < WidthOf(x);
  return has_pieces ? join->inputs() : std::vector{x};
}

Value* Piecewise(mil::Builder& builder, const std::vector<Value*>& operands,
                 absl::FunctionRef<Value*(const std::vector<Value*>&)> formula) {
  const auto wide = std::ranges::find_if(operands, [](Value* x) { return PiecesOf(x).size() > 1; });
  if (wide == operands.end()) return formula(operands);
  Ints widths;
  for (const Value* piece : PiecesOf(*wide)) widths.push_back(WidthOf(piece));
  std::vector<std::vector<Value*>> by_piece(widths.size());
  for (Value* operand : operands) {
    const std::vector<Value*> pieces = WidthOf(operand) == WidthOf(*wide)
                                           ? builder.Split(operand, widths, -1)
                                           : std::vector(widths.size(), operand);
    for (size_t i = 0; i < pieces.size(); ++i) by_piece[i].push_back(pieces[i]);
  }
  std::vector<Value*> results(widths.size());
  std::ranges::transform(by_piece, results.begin(), formula);
  return builder.Concat(results, -1);
}

}  // namespace npuc::coreml
