#pragma once

#include <array>

#include "ir/graph.h"

namespace npuc {

// A block-quantized weight matrix among a node's operands, with its sizes in attributes that share
// a prefix or a suffix. Fused operators hold several.
struct Projection {
  struct Layout {
    // The scales follow the weights.
    int weights;
    int zero_points;
    // The bias's input slot. Negative if the operator takes no bias.
    int bias = -1;
    std::string_view prefix = {};
    // The suffix of this matrix's attribute names. Empty except in a mixture of experts.
    std::string_view suffix = {};
  };

  const Node* node;
  Layout layout;

  Value* weights() const { return node->input(layout.weights); }
  Value* scales() const { return node->input(layout.weights + 1); }
  Value* zero_points() const { return node->input(layout.zero_points); }
  Value* bias() const { return layout.bias < 0 ? nullptr : node->input(layout.bias); }
  // An absent operand is null.
  std::array<Value*, 4> operands() const { return {weights(), scales(), zero_points(), bias()}; }
  // The input slots of the operands that are present.
  std::vector<int> slots() const;

  std::string AttributeName(std::string_view name) const;
  int64_t attribute(std::string_view name, int64_t fallback = 0) const {
    return node->attributes.Int(AttributeName(name), fallback);
  }
  // Whether the operands hold a matrix for each expert, all of the same shape.
  bool is_of_experts() const { return !layout.suffix.empty(); }
  int64_t count() const { return is_of_experts() ? node->attributes.Int("num_experts") : 1; }
  int64_t k() const { return attribute("K"); }
  int64_t n() const { return attribute("N"); }
  int64_t bits() const { return attribute("bits", 4); }
  int64_t block_size() const { return attribute("block_size"); }
  int64_t blocks() const { return CeilDiv(k(), block_size()); }
  // Each column's zero points are padded to a whole byte.
  int64_t zero_point_row_bytes() const { return CeilDiv(blocks() * bits(), 8); }
  // A byte full of the zero point that applies when none is given, 2^(bits - 1).
  uint8_t default_zero_points() const { return bits() == 8 ? 0x80 : bits() == 4 ? 0x88 : 0xAA; }
  bool HasNonZeroBias() const;
};

}  // namespace npuc
