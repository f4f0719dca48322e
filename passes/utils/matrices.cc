#include "passes/utils/matrices.h"

#include <algorithm>

#include "ir/attribute_defaults.h"
#include "ir/ops.h"
#include "partitioner/device.h"
#include "weights/formats/dequantize.h"
#include "weights/views/matrix_views.h"
#include "weights/views/stored_format.h"

namespace npuc {
namespace {

std::optional<Tensor> DataOf(const Value* value) {
  return value ? value->constant() : std::nullopt;
}

bool AreConstant(std::span<Value* const> values) {
  return std::ranges::all_of(values,
                             [](const Value* value) { return !value || value->constant(); });
}

std::optional<ConstantMatrix> FindFloat(const Node& node) {
  const auto matmul = As<op::MatMul>(&node);
  const auto matrix = matmul ? matmul->weights()->constant() : std::nullopt;
  if (!matrix || matrix->dims().size() != 2 || !IsActivationType(matrix->dtype()))
    return std::nullopt;
  return ConstantMatrix{matmul->weights()->name(), *matrix, StoredFormat(*matrix)};
}

std::optional<ConstantMatrix> FindBlockQuantized(const Node& node) {
  const auto matmul = As<op::MatMulNBits>(&node);
  if (!matmul || !AreConstant(std::span(node.inputs()).subspan(1))) return std::nullopt;
  const Projection w = matmul->projection();
  const auto index = DataOf(matmul->group_index());
  if (w.weights()->type.dtype != DType::kUint8 || !IsActivationType(w.scales()->type.dtype) ||
      w.block_size() * w.bits() % 8 != 0 ||
      (w.zero_points() && w.zero_points()->type.dtype != DType::kUint8 &&
       !IsActivationType(w.zero_points()->type.dtype)) ||
      (index && (index->dtype() != DType::kInt32 || index->element_count() < w.k()))) {
    return std::nullopt;
  }
  const QuantizedMatrix stored{w.k(),
                               w.n(),
                               w.block_size(),
                               *DataOf(w.weights()),
                               *DataOf(w.scales()),
                               DataOf(w.zero_points())};
  return ConstantMatrix{w.weights()->name(), Dequantized(stored, w.bits(), index),
                        StrCat(w.bits(), "-bit"), true, w.bias()};
}

std::optional<ConstantMatrix> FindDequantized(const Node& node) {
  if (!As<op::MatMul>(&node)) return std::nullopt;
  const auto transpose = As<op::Transpose>(node.input(1)->producer());
  const auto dq = As<op::Dequantize>((transpose ? transpose->x() : node.input(1))->producer());
  if (!dq || !AreConstant(dq->node().inputs()) || FindUnknownAttribute(dq->node()))
    return std::nullopt;
  const Tensor values = *dq->x()->constant();
  const Tensor scales = *dq->input(1)->constant();
  std::optional<Tensor> zeros = DataOf(dq->input(2));
  if (values.dims().size() != 2 ||
      (values.dtype() != DType::kInt8 && values.dtype() != DType::kUint8) ||
      values.element_count() == 0 || !IsActivationType(scales.dtype()) ||
      (zeros && zeros->type() != scales.type().As(values.dtype()))) {
    return std::nullopt;
  }
  // How many values in each direction share a scale.
  Ints tile = dq->block_size() > 0 ? Ints{1, 1} : values.dims();
  if (scales.element_count() > 1 || dq->block_size() > 0)
    tile[dq->axis()] = std::max<int64_t>(dq->block_size(), 1);
  const Ints tiles = {CeilDiv(values.dims()[0], tile[0]), CeilDiv(values.dims()[1], tile[1])};
  if (scales.element_count() != tiles[0] * tiles[1]) return std::nullopt;
  if (zeros) zeros = zeros->Reshaped(tiles);
  const Tensor matrix = DequantizedTiles(values, scales.Reshaped(tiles), zeros, tile[0], tile[1]);
  return ConstantMatrix{dq->x()->name(),
                        transpose && transpose->transposes_matrix() ? Transposed(matrix) : matrix,
                        "8-bit", true};
}

}  // namespace

std::optional<QuantizedMatrix> Int4MatrixOf(const Node& node) {
  const auto matmul = As<op::MatMulNBits>(&node);
  // A bundle's graph has not been checked when validation reads it.
  if (!matmul || !op::MatMulNBits::Infer(node).ok() || RefuseUnlessInt4(*matmul))
    return std::nullopt;
  const Projection w = matmul->projection();
  const auto quants = w.weights()->constant();
  const auto scales = w.scales()->constant();
  const auto zero_points = w.zero_points() ? w.zero_points()->constant() : std::nullopt;
  if (!quants || quants->dtype() != DType::kUint8 || !scales || w.block_size() % 2 != 0 ||
      !IsActivationType(scales->dtype()) || (w.zero_points() && !zero_points)) {
    return std::nullopt;
  }
  return QuantizedMatrix{w.k(), w.n(), w.block_size(), *quants, *scales, zero_points};
}

bool IsFloatSource(const Graph& graph) {
  return std::ranges::none_of(graph.nodes(), [](const Node* node) {
    return As<op::MatMulNBits>(node) || As<op::QMoE>(node) || FindDequantized(*node);
  });
}

bool HasInt8Channels(const Node& node) {
  return As<op::MatMulNBits>(&node) && node.attributes.Int("bits") == 8 &&
         node.origin.pass == "quantize";
}

bool HasUsualInt4Weights(const Node& node, bool must_be_symmetric) {
  const auto matmul = As<op::MatMulNBits>(&node);
  if (!matmul || RefuseUnlessInt4(*matmul)) return false;
  if (must_be_symmetric && matmul->projection().zero_points()) return false;
  const int64_t block_size = matmul->projection().block_size();
  return block_size % (block_size < 128 ? 32 : 128) == 0;
}

std::optional<ConstantMatrix> MatrixOf(const Node& node) {
  if (FindUnknownAttribute(node)) return std::nullopt;
  for (const auto find : {FindFloat, FindBlockQuantized, FindDequantized}) {
    if (std::optional<ConstantMatrix> matrix = find(node)) return matrix;
  }
  return std::nullopt;
}

}  // namespace npuc
