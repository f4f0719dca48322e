#pragma once

#include "ir/mil/builder.h"
#include "passes/pass.h"

namespace npuc::coreml {

// Lowers the nodes that multiply by a constant matrix.
class LinearLowering {
 public:
  LinearLowering(mil::Builder& builder, PassContext& context, bool keeps_blocks)
      : builder_(builder), context_(context), keeps_blocks_(keeps_blocks) {}

  // One `linear` for each of the result's parts, which have those `widths`, so that each part gets
  // a palette of its own. `bias` is [N], or null.
  StatusOr<std::vector<Value*>> Lower(const Node& matmul, Value* x, const Ints& widths,
                                      const Value* bias);

 private:
  // Null unless MIL can hold them as they are.
  Value* ExactBlocks(const Node& matmul, int64_t first, int64_t count);

  mil::Builder& builder_;
  PassContext& context_;
  bool keeps_blocks_;
};

}  // namespace npuc::coreml
