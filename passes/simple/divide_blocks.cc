// MatMulNBits pads its last block, and a device's own blocks must fill K exactly. The same weights
// fit smaller blocks, each with the scale and the zero point of the block that it was part of.
#include <numeric>

#include "passes/edits.h"
#include "passes/matrices.h"
#include "weights/restate.h"

namespace npuc {
namespace {

using op::MatMulNBits;

constexpr int64_t kSmallestBlock = 16;

bool DivideBlocks(Node& node, PassContext& context) {
  const Projection w = MatMulNBits(node).projection();
  if (w.k() % w.block_size() == 0) return false;
  const int64_t block_size = std::gcd(w.k(), w.block_size());
  const std::optional<QuantizedMatrix> matrix = Int4MatrixOf(node);
  if (!matrix || block_size < kSmallestBlock) {
    context.Miss(node, matrix ? StrCat("its K is no multiple of ", kSmallestBlock)
                              : "its weights are not constant 4-bit blocks");
    return false;
  }
  const QuantizedMatrix finer = Restated(*matrix, block_size);
  GraphBuilder builder = BuilderBehind(node, context);
  node.SetInput(MatMulNBits::kWeights, builder.Constant("quants", finer.quants));
  node.SetInput(MatMulNBits::kScales, builder.Constant("scales", finer.scales));
  if (finer.zero_points)
    node.SetInput(MatMulNBits::kZeroPoints, builder.Constant("zero_points", *finer.zero_points));
  node.attributes.Set("block_size", block_size);
  return true;
}

const Registered kPass({"divide_blocks",
                        "Restates 4-bit weights in smaller blocks where theirs do not divide K",
                        {ForEach("", MatMulNBits::kInfo.name, DivideBlocks)},
                        Stage::kFixed});

}  // namespace
}  // namespace npuc
