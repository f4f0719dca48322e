// The form of passes/experts.h as one stock operator, which runs only the chosen experts.
#pragma once

#include "ir/builder.h"
#include "targets/openvino/ir/weight_forms.h"

namespace npuc::openvino {

struct ExpertBlock {
  // The block that starts with this Tile. Fails unless every layer of it is as the plugin needs.
  static StatusOr<ExpertBlock> StartingAt(const Node& tile);

  // `rows` and `logits` stand for `x` and `scores`. The blocks of 4-bit experts divide
  // `block_size`.
  StatusOr<Value*> ToOnnx(Value* rows, Value* logits, int64_t block_size,
                          GraphBuilder& builder) const;

  const Value* x = nullptr;
  const Value* scores = nullptr;
  // All the block's layers, and the one that gives its result.
  std::vector<const Node*> layers = {};
  const Node* last = nullptr;
  // Gate and up in one bank or in two, and then down.
  std::vector<BankForm> banks = {};
  std::array<const Value*, 2> biases = {};
  Attributes attributes = {};
};

}  // namespace npuc::openvino
