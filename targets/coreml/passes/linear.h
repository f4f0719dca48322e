#pragma once

#include <map>

#include "passes/core/pass.h"
#include "passes/utils/matrices.h"
#include "targets/coreml/mil/builder.h"

namespace npuc::coreml {

// Lowers the nodes that multiply by a constant matrix. A node that is lowered again, for another
// function, gets the same weights.
class LinearLowering {
 public:
  LinearLowering(mil::Builder& builder, PassContext& context, bool keeps_blocks)
      : builder_(builder), context_(context), keeps_blocks_(keeps_blocks) {}

  // Gives the result in parts of these `widths`, each with a `linear` and so a palette of its own.
  // `x` is the operand, or its pieces, whose products are then summed. `bias` is [N], or null.
  StatusOr<std::vector<Value*>> Lower(const Node& matmul, std::span<Value* const> x,
                                      const Ints& widths, const Value* bias);

 private:
  // A part of a K x N matrix.
  struct Tile {
    const Node* matmul;
    int64_t top;
    int64_t k;
    int64_t left;
    int64_t n;

    auto operator<=>(const Tile&) const = default;
  };

  // The tile's quantized blocks, unchanged. Null if MIL cannot hold their format.
  Value* ExactBlocks(const Tile& tile);
  // Null unless the quantize pass has rounded the matrix.
  Value* CalibratedPalette(const Tile& tile);
  Value* WeightsOf(const Tile& tile, const ConstantMatrix& matrix);

  mil::Builder& builder_;
  PassContext& context_;
  bool keeps_blocks_;
  std::map<Tile, Value*> weights_;
};

}  // namespace npuc::coreml
