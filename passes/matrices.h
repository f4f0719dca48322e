#pragma once

#include "ir/graph.h"

namespace npuc {

// The constant matrix that a node multiplies its input 0 by.
struct ConstantMatrix {
  std::string name;
  // K x N, as the floats that it stands for.
  Tensor floats;
  // How it is stored, such as "f32" or "8-bit".
  std::string format;
  // Whether the graph holds it in quantized form.
  bool is_quantized = false;
  Value* bias = nullptr;
};

// Of a MatMul, also behind a DequantizeLinear, or of a MatMulNBits.
std::optional<ConstantMatrix> MatrixOf(const Node& node);

}  // namespace npuc
