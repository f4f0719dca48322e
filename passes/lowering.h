// What the fusions that make NPU operators have in common.
//
// A fused operator computes in bf16. It is drafted between CastAvx nodes, so that the graph is
// well typed after every rewrite; the passes in casts/ then remove all that they can.
#pragma once

#include "ir/ryzenai_ops.h"
#include "passes/pattern.h"

namespace npuc {

// The attributes of a CastAvx.
Attributes CastAvxTo(DType dtype, const Generation& generation);

// The zero points or the bias of a projection, made up from the defaults if it has none.
Value* ZeroPointsOf(const Projection& projection, Draft& draft);
Value* BiasOf(const Projection& projection, Draft& draft);
Value* ZeroBiasFor(const Projection& projection, Draft& draft);

// The weights, scales and zero points of `matrix`, whose operands `projection` has, in the block
// size that a fused operator states.
std::array<Value*, 3> StatedOperands(const Projection& projection, op::QMoE::Sizes matrix,
                                     Draft& draft);

// The two addends of a norm, whichever way round it has them: the residual, then the branch.
std::pair<Value*, Value*> ResidualFirst(const op::SkipRmsNorm& norm);
// The sum of a norm, or null if nothing reads it.
Value* UsedSum(const op::SkipRmsNorm& norm);

// Drafts one fused operator. Operands are added in the order of its contract.
class FusedOp {
 public:
  explicit FusedOp(Draft& draft) : draft_(draft) {}

  // Null stands for an omitted operand.
  FusedOp& Activation(Value* value);
  FusedOp& Operands(std::initializer_list<Value*> values);
  // Weights, scales and zero points, with their sizes as attributes that start with `prefix`.
  FusedOp& Weights(const Projection& projection, std::string_view prefix);
  // The projection's bias. With a reason to keep a bias out, the operator gets zeros, and an Add
  // follows its last result.
  FusedOp& Bias(const Projection& projection, Refusal keep_out = {});
  FusedOp& Set(std::string_view name, Attribute::Content content);

  // Each output replaces one of `results`. Trailing nulls are left out.
  void Emit(OpName op, std::string_view name, std::vector<Value*> results);

 private:
  Draft& draft_;
  Value* outside_bias_ = nullptr;
  std::string outside_reason_;
  std::vector<Value*> inputs_;
  Attributes attributes_;
};

}  // namespace npuc
