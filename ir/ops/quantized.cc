#include "ir/ops/quantized.h"

namespace npuc::op {

ResultTypes MatMulNBits::Infer(const Node& node) {
  const MatMulNBits matmul(node);
  const Projection w = matmul.projection();
  ABSL_RETURN_IF_ERROR(RequireOperands(node, MatMulNBits::kInfo, {0, 1, 2}));
  ABSL_RETURN_IF_ERROR(RequirePositive(node, {"K", "N", "block_size"}));
  if (w.bits() != 2 && w.bits() != 4 && w.bits() != 8) {
    return BadInput("attribute bits must be 2, 4 or 8, but is ", w.bits());
  }
  const std::string sizes =
      StrCat("K=", w.k(), ", N=", w.n(), ", bits=", w.bits(), " and block_size=", w.block_size());
  const int64_t blocks = w.n() * w.blocks();
  ABSL_RETURN_IF_ERROR(
      RequireElements(w.weights(), blocks * CeilDiv(w.block_size() * w.bits(), 8), sizes));
  ABSL_RETURN_IF_ERROR(RequireElements(w.scales(), blocks, sizes));
  const bool packed_zeros = w.zero_points() && w.zero_points()->type.dtype == DType::kUint8;
  ABSL_RETURN_IF_ERROR(RequireElements(
      w.zero_points(), packed_zeros ? w.n() * w.zero_point_row_bytes() : blocks, sizes));
  ABSL_RETURN_IF_ERROR(RequireElements(w.bias(), w.n(), sizes));
  ABSL_RETURN_IF_ERROR(RequireSameDType(*w.scales(), matmul.x()));
  ABSL_RETURN_IF_ERROR(RequireSameDType(*w.scales(), w.bias()));

  const Type& x = matmul.x()->type;
  if (x.dim(-1).is_static() && x.dim(-1).size() != w.k()) {
    return BadInput("its input is ", ToString(x), ", but K is ", w.k());
  }
  return std::vector{x.WithDim(-1, w.n()).FilledFrom({w.scales()->type.dtype, {}})};
}

int64_t MatMulNBits::CountWeights(const Node& node) {
  const Projection w = MatMulNBits(node).projection();
  return w.k() * w.n();
}

ResultTypes GatherBlockQuantized::Infer(const Node& node) {
  ABSL_RETURN_IF_ERROR(RequireOperands(node, kInfo, {0, 1, 2}));
  const Type& data = node.input(0)->type;
  const Type& indices = node.input(1)->type;
  Type type{node.input(2)->type.dtype, std::nullopt};
  const int64_t bits = node.attributes.Int("bits", 4);
  if (node.attributes.Has("block_size"))
    ABSL_RETURN_IF_ERROR(RequirePositive(node, {"block_size"}));
  if (data.shape && indices.shape && data.rank() > 1 && node.attributes.Int("gather_axis") == 0) {
    type.shape = indices.shape;
    type.shape->insert(type.shape->end(), data.shape->begin() + 1, data.shape->end());
    if (data.dtype == DType::kUint8 && bits > 0 && data.dim(-1).is_static()) {
      if (data.dim(-1).size() > INT64_MAX / 8) return BadInput("its table is ", ToString(data));
      type.shape->back() = data.dim(-1).size() * (8 / bits);
    }
  }
  return std::vector{type};
}

ResultTypes MoE::Infer(const Node& node) {
  ABSL_RETURN_IF_ERROR(RequireOperands(node, kInfo, {0, 1, 2, 4}));
  return LikeInput(node);
}

int64_t MoE::CountWeights(const Node& node) {
  int64_t count = 0;
  for (const int fc : {0, 1, 2}) {
    const Value* weights = MoE(node).weights(fc);
    if (const auto data = weights ? weights->constant() : std::nullopt)
      count += data->element_count();
  }
  return count;
}

ResultTypes QMoE::Infer(const Node& node) {
  ABSL_RETURN_IF_ERROR(RequireOperands(node, QMoE::kInfo, {0, 1, 2, 5}));
  const int64_t experts = QMoE(node).count();
  if (const int64_t k = node.attributes.Int("k", 1); k < 1 || (experts >= 0 && k > experts))
    return BadInput("it picks k=", k, " of its ", experts, " experts");
  return LikeInput(node);
}

int64_t QMoE::CountWeights(const Node& node) {
  int64_t count = 0;
  for (int slot = kWeights; slot <= kThirdWeights; slot += 3) {
    const auto data = node.input(slot) ? node.input(slot)->constant() : std::nullopt;
    count += data ? data->element_count() * (QMoE(node).bits() == 8 ? 1 : 2) : 0;
  }
  return count;
}

QMoE::Sizes QMoE::sizes(int fc) const {
  const Type& weights = operands(fc).weights()->type;
  const int64_t k = weights.dim(2).size() * (bits() == 8 ? 1 : 2);
  // With no block size, a column has one scale.
  const int64_t block_size = attributes().Int("block_size");
  return {k, weights.dim(1).size(), block_size > 0 ? block_size : k};
}

}  // namespace npuc::op
