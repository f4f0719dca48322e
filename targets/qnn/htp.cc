#include "targets/qnn/htp.h"

#include <algorithm>

#include "ir/attribute_defaults.h"
#include "targets/qnn/passes/passes.h"

namespace npuc::qnn {
namespace {

using op::Gqa;

bool IsHalfOrSingle(const Value* value) {
  return value->type.dtype == DType::kFloat16 || value->type.dtype == DType::kFloat32;
}

Refusal RefuseMatMul(const op::MatMulNBits& matmul) {
  const Projection w = matmul.projection();
  if (matmul.group_index()) return "it has a g_idx, and the provider cannot reorder rows";
  if (w.zero_points() && w.zero_points()->type.dtype != DType::kUint8)
    return "its zero points are floats, and the provider takes only packed integers";
  if (w.k() % w.block_size() != 0) return "its K is no multiple of its block size";
  if (HasPaddedZeroPoints(w))
    return "its columns' zero points fill no whole bytes, which provider 2.4 refuses";
  if (matmul.x()->type.rank() != 3) return "its input is not [batch, sequence, width]";
  const auto is_variable = [](const Value* operand) { return operand && !operand->constant(); };
  if (std::ranges::any_of(w.operands(), is_variable)) return "its weights are not constant";
  return std::nullopt;
}

Refusal RefuseAttention(const Gqa& gqa) {
  const Attributes& given = gqa.node().attributes;
  if (given.Int("local_window_size", -1) != -1)
    return "it has a sliding window, which the provider's attention lacks";
  if (given.Float("softcap") != 0) return "it has a softcap, which the provider's attention lacks";
  for (int slot = Gqa::kAttentionBias; slot < std::ssize(Gqa::kInfo.inputs); ++slot) {
    if (gqa.input(slot))
      return StrCat("it has a ", Gqa::kInfo.inputs[slot], ", which the provider's attention lacks");
  }
  if (const Attribute* unknown = FindUnknownAttribute(gqa.node()))
    return StrCat("it has the attribute ", unknown->name, ", which the provider's attention lacks");
  return std::nullopt;
}

Refusal RefuseNorm(const op::RmsNorm& norm) {
  if (norm.x()->type.dtype != norm.gain()->type.dtype)
    return "its input and its gain differ in type";
  if (!norm.is_over_last_axis() || !norm.gain()->constant())
    return "it is no norm over the last axis with a constant gain";
  return std::nullopt;
}

bool IsTakenAsItIs(const Node& node) {
  return node.IsAnyOf({"Abs",       "Add",
                       "Cast",      "Concat",
                       "Div",       "Exp",
                       "Gather",

                       "Identity",  "LayerNormalization",
                       "MatMul",    "Max",
                       "Min",       "Mul",
                       "Neg",       "Pow",
                       "Relu",      "Reshape",

                       "ScatterND", "Sigmoid",
                       "Slice",     "Softmax",
                       "Softplus",  "Split",
                       "Squeeze",   "Sub",
                       "Tanh",      "Transpose",
                       "Unsqueeze"});
}

}  // namespace

bool HasPaddedZeroPoints(const Projection& weights) {
  const int64_t blocks = CeilDiv(weights.k(), weights.block_size());
  return weights.zero_points() && weights.zero_points()->type.dtype == DType::kUint8 &&
         blocks > 1 && blocks * weights.bits() % 8 != 0;
}

Refusal Htp::RefuseOperator(const Node& node) const {
  if (IsHalfOfPair(node) || (node.op_type == "Gelu" && IsBetweenPairs(node))) return std::nullopt;
  if (!node.input(0) || !node.output() || !IsHalfOrSingle(node.input(0)) ||
      !IsHalfOrSingle(node.output()))
    return "it does not compute in fp16 or fp32";
  if (const auto matmul = As<op::MatMulNBits>(&node)) return RefuseMatMul(*matmul);
  if (const auto norm = As<op::RmsNorm>(&node)) return RefuseNorm(*norm);
  if (const auto gqa = As<Gqa>(&node))
    return takes_attention_ ? RefuseAttention(*gqa) : "--attention cpu keeps it there";
  if (IsTakenAsItIs(node)) return std::nullopt;
  return StrCat("the provider is not known to take ", node.op_type);
}

}  // namespace npuc::qnn
