#include "targets/ryzenai/refusals.h"

namespace npuc::ryzenai {
namespace {

Refusal RefuseActivation(const Value& value) {
  if (value.type.dtype == DType::kUnknown || !value.type.shape) {
    return StrCat("the type of '", value.name(), "' is not known; declare it in the model");
  }
  if (!IsActivationType(value.type.dtype)) {
    return StrCat("it computes in ", Name(value.type.dtype), "; the NPU takes f16, bf16 or f32");
  }
  if (value.type.rank() != 3) {
    return StrCat("its input has rank ", value.type.rank(),
                  "; the NPU takes [batch, sequence, width]");
  }
  return std::nullopt;
}

Refusal RefuseBlockSize(int64_t block_size, const Generation& generation) {
  if (generation.TakesBlockSize(block_size)) return std::nullopt;
  return StrCat("its block size is ", block_size, "; the NPU takes ",
                generation.takes_only_tile_sized_blocks ? "a multiple of 32"
                                                        : "32, 64, 96 or a multiple of 128");
}

Refusal RefuseMatMul(const op::MatMulNBits& matmul, const Generation& generation) {
  const Projection w = matmul.projection();
  if (Refusal refusal = RefuseUnlessInt4(matmul)) return refusal;
  if (Refusal refusal = RefuseBlockSize(w.block_size(), generation)) return refusal;
  for (const Value* operand : w.operands()) {
    if (operand && !operand->constant()) {
      return operand->initializer() ? "its weights are also graph inputs, which may be overridden"
                                    : "its weights are not constant";
    }
  }
  if (w.weights()->type.dtype != DType::kUint8) return "its weights are not stored as uint8";
  return RefuseActivation(*matmul.x());
}

Refusal RefuseAttention(const op::Gqa& gqa) {
  using op::Gqa;
  if (!gqa.input(Gqa::kPastKey) || !gqa.input(Gqa::kPastValue) ||
      !gqa.node().output(Gqa::kPresentKey) || !gqa.node().output(Gqa::kPresentValue)) {
    return "it has no KV cache";
  }
  if (gqa.borrows_cache()) {
    return "it reads another layer's KV cache, and GQO always appends to its own";
  }
  if (!gqa.has_agreed_meaning()) {
    return "its window, softcap or rotation has a value with no agreed meaning";
  }
  if (gqa.head_size() <= 0) return "its head size is not known";
  if (gqa.rotates() && (gqa.rotary_dim() <= 0 || gqa.rotary_dim() > gqa.head_size() ||
                        gqa.input(Gqa::kCos)->type.dim(1) != gqa.rotary_dim() / 2)) {
    return "the width of its rotary tables is not known, or does not fit its heads";
  }
  for (int slot = Gqa::kPositionIds; slot < std::ssize(Gqa::kInfo.inputs); ++slot) {
    if (gqa.input(slot) && slot != Gqa::kHeadSink) {
      return StrCat("the NPU's attention takes no ", Gqa::kInfo.inputs[slot]);
    }
  }
  return RefuseActivation(*gqa.x());
}

Refusal RefuseExpertLayer(const op::QMoE& moe, int fc, const Generation& generation) {
  const Projection w = moe.operands(fc);
  const auto [k, n, block_size] = moe.sizes(fc);
  if (k <= 0 || n <= 0 || moe.count() <= 0 || k % block_size != 0) {
    return "its experts are not of whole blocks";
  }
  if (Refusal refusal = RefuseBlockSize(block_size, generation)) return refusal;
  if (w.HasNonZeroBias() && !generation.PacksBias(block_size)) {
    return StrCat("its experts have biases, whose place in the ", generation.layout.name,
                  " layout is confirmed only for blocks of 128; see the attribute pack_bias");
  }
  const int64_t blocks = k / block_size;
  const std::array per_column = {k / 2, blocks, CeilDiv(blocks, 2), int64_t{1}};
  for (size_t i = 0; i < per_column.size(); ++i) {
    const Value* operand = w.operands()[i];
    if (!operand && i >= 2) continue;
    const auto data = operand ? operand->constant() : std::nullopt;
    const bool is_typed =
        data && (i % 2 == 0 ? data->dtype() == DType::kUint8 : IsActivationType(data->dtype()));
    if (!is_typed || data->element_count() != moe.count() * n * per_column[i]) {
      return "its experts are not constants in the layout [experts, N, K / 2]";
    }
  }
  return std::nullopt;
}

Refusal RefuseExperts(const op::QMoE& moe, const Generation& generation) {
  const Attributes& given = moe.node().attributes;
  if (moe.bits() != 4) return StrCat("its weights have ", moe.bits(), " bits; the NPU takes 4");
  if (given.String("activation_type") != "swiglu" || given.Int("swiglu_fusion") != 1 ||
      moe.input(op::QMoE::kThirdWeights)) {
    return "its experts are not an interleaved SwiGLU of two layers";
  }
  if (given.Int("normalize_routing_weights") != 1 || given.Int("use_sparse_mixer") != 0) {
    return "its routing is not a softmax over the chosen experts";
  }
  for (const int fc : {0, 1}) {
    if (Refusal refusal = RefuseExpertLayer(moe, fc, generation)) return refusal;
  }
  if (moe.sizes(0).n != 2 * moe.sizes(1).k || moe.x()->type.dim(-1) != moe.sizes(0).k ||
      moe.sizes(1).n != moe.sizes(0).k || moe.router()->type.dtype != moe.x()->type.dtype) {
    return "its layers' sizes and types do not fit each other";
  }
  return RefuseActivation(*moe.x());
}

Refusal RefuseGain(const Value& gain) {
  if (!gain.constant()) return "its gain is not constant";
  if (gain.type.rank() != 1) return "its gain is not a vector";
  return std::nullopt;
}

Refusal RefuseNorm(const op::RmsNorm& norm) {
  if (!norm.is_over_last_axis()) return "it normalizes over more than the last axis";
  if (!IsActivationType(norm.x()->type.dtype)) return RefuseActivation(*norm.x());
  if (norm.gain()->type.dim(-1) != norm.x()->type.dim(-1)) {
    return "its gain is not as long as the last axis";
  }
  return RefuseGain(*norm.gain());
}

Refusal RefuseSkipNorm(const op::SkipRmsNorm& norm) {
  for (const Value* operand : {norm.x(), norm.skip()}) {
    if (Refusal refusal = RefuseActivation(*operand)) return refusal;
  }
  if (norm.skip()->type.dim(0) == Dim(1) && norm.x()->type.dim(0) != Dim(1)) {
    return "its skip is broadcast over the batch";
  }
  return RefuseGain(*norm.gain());
}

}  // namespace

Refusal RefuseStockNode(const Node& node, const Generation& generation) {
  if (const auto matmul = As<op::MatMulNBits>(&node)) return RefuseMatMul(*matmul, generation);
  if (const auto gqa = As<op::Gqa>(&node)) return RefuseAttention(*gqa);
  if (const auto norm = As<op::RmsNorm>(&node)) return RefuseNorm(*norm);
  if (const auto norm = As<op::SkipRmsNorm>(&node)) return RefuseSkipNorm(*norm);
  if (const auto moe = As<op::QMoE>(&node)) return RefuseExperts(*moe, generation);
  if (MatMulWeightCount(node) > 0) return "its weights are not 4-bit MatMulNBits weights";
  return std::nullopt;
}

}  // namespace npuc::ryzenai
