#pragma once

#include "passes/pass.h"
#include "targets/coreml/mil/builder.h"

namespace npuc::coreml {

// Lowers the nodes that multiply by a constant matrix.
class LinearLowering {
 public:
  LinearLowering(mil::Builder& builder, PassContext& context, bool keeps_blocks)
      : builder_(builder), context_(context), keeps_blocks_(keeps_blocks) {}

  // Emits a `linear` for each part of the result, so that each part gets its own palette. `widths`
  // are the parts' widths. `bias` is [N], or null.
  StatusOr<std::vector<Value*>> Lower(const Node& matmul, Value* x, const Ints& widths,
                                      const Value* bias);

 private:
  // The matmul's quantized blocks, unchanged. Null if MIL cannot hold their format.
  Value* ExactBlocks(const Node& matmul, int64_t first, int64_t count);

  mil::Builder& builder_;
  PassContext& context_;
  bool keeps_blocks_;
};

}  // namespace npuc::coreml
