#pragma once

#include "ir/graph.h"
#include "weights/formats/quantized_matrix.h"

namespace npuc {

// The constant matrix that a node multiplies its input 0 by.
struct ConstantMatrix {
  std::string name;
  // K x N, as the floats that it stands for.
  Tensor floats;
  // The storage format, such as "f32" or "8-bit".
  std::string format;
  // Whether the graph holds it in quantized form.
  bool is_quantized = false;
  Value* bias = nullptr;
};

// The constant weights of a MatMulNBits, or of a MatMul, where they may pass through a
// DequantizeLinear.
std::optional<ConstantMatrix> MatrixOf(const Node& node);

// False if any weights come quantized. Such a source has chosen its formats itself.
bool IsFloatSource(const Graph& graph);

// The matrix of a MatMulNBits with constant 4-bit weights and integer zero points.
std::optional<QuantizedMatrix> Int4MatrixOf(const Node& node);

// Whether the quantizer made the node for --keep-int8, so that all blocks of a decoder's column
// have one scale.
bool HasInt8Channels(const Node& node);

// Whether the node is a MatMulNBits whose weights every NPU takes as they are stored, so that even
// --requantize leaves them alone. With `must_be_symmetric`, they must have no zero points.
bool HasUsualInt4Weights(const Node& node, bool must_be_symmetric = false);

}  // namespace npuc
