// clang-format off
// SSMLP(x, a) gives Norm(s) and s, where      SSGMLP(x, a) gives Norm(s) and s, where
//   r = x + a                                   r = x + Norm(a)
//   h = Norm(r)                                 h = Norm(r)
//   s = r + Down(SiLU(Gate(h)) * Up(h))         s = r + Norm(Down(Gelu(Gate(h)) * Up(h)))
// clang-format on
#include "targets/ryzenai/passes/lowering.h"

namespace npuc::ryzenai {
namespace {

using op::Cast;
using op::MatMulNBits;
using op::Mul;
using op::RmsNorm;
using op::SkipRmsNorm;

struct Mlp {
  Projection gate;
  Projection up;
  Projection down;

  void Check(Match& m) const {
    m.RequireSame("the projections' block sizes", gate.block_size(), up.block_size(),
                  down.block_size());
    m.RequireSame("the widths of gate and up", gate.n(), up.n());
    m.Require(!gate.HasNonZeroBias() && !up.HasNonZeroBias() && !down.HasNonZeroBias(),
              "a projection has a bias, which the fused MLP does not take");
  }

  void AddTo(FusedOp& fused, Draft& draft) const {
    fused.Weights(gate, "gate_").Weights(up, "up_").Weights(down, "down_");
    for (const Projection& projection : {gate, up, down}) draft.Absorb(projection.bias());
  }
};

// A matmul with no kernel of its exact shape may still go to the NPU alone, padded. The node that
// then stays on the CPU is the norm.
void BlameInexactShapes(const Match& m, const Node& norm, std::vector<Demand>& demands) {
  if (!NpuOf(m).generation().fuses_only_exact_shapes) return;
  for (Demand& demand : demands) {
    if (As<MatMulNBits>(demand.owner)) demand.owner = &norm;
  }
}

class FuseSsmlp final : public NpuPattern {
  Op<SkipRmsNorm> pre = Find<SkipRmsNorm>("the first norm");
  Op<MatMulNBits> gate = Find<MatMulNBits>("gate", {pre});
  Op<MatMulNBits> up = Find<MatMulNBits>("up", {pre});
  Op<op::Sigmoid> sigmoid = Find<op::Sigmoid>("the sigmoid", {gate});
  Op<Mul> silu = Find<Mul>("the activation", {gate, sigmoid});
  Op<Mul> gated = Find<Mul>("the gated product", {silu, up});
  Op<MatMulNBits> down = Find<MatMulNBits>("down", {gated});
  Op<SkipRmsNorm> post = Find<SkipRmsNorm>("the last norm", {pre.output(SkipRmsNorm::kSum), down});

  Mlp MlpOf(const Match& m) const {
    return {m[gate].projection(), m[up].projection(), m[down].projection()};
  }

  void Check(Match& m) const override {
    MlpOf(m).Check(m);
    m.RequireSame("the norms' epsilons", m[pre].epsilon(), m[post].epsilon());
  }

  void AdjustDemands(const Match& m, std::vector<Demand>& demands) const override {
    BlameInexactShapes(m, m[pre].node(), demands);
  }

  void Build(const Match& m, Draft& draft) const override {
    const auto [residual, branch] = ResidualFirst(m[pre]);
    FusedOp fused(draft);
    fused.Activation(residual).Activation(branch).Operands({m[pre].gain()});
    MlpOf(m).AddTo(fused, draft);
    fused.Operands({m[post].gain()}).Set("epsilon", m[pre].epsilon());
    fused.Emit(kSsmlp, draft.InLayer("ssmlp"), {m[post].y(), UsedSum(m[post])});
  }
};

// An fp16 Gemma keeps its norms and its residual in fp32, with casts around the projections.
class FuseSsgmlp final : public NpuPattern {
  Operand residual = Input();
  Op<RmsNorm> branch_norm = Find<RmsNorm>("the attention's norm");
  Op<SkipRmsNorm> pre = Find<SkipRmsNorm>("the first norm", {residual, branch_norm});
  Op<Cast> narrow = Maybe<Cast>("the cast before the MLP", pre);
  Op<MatMulNBits> gate = Find<MatMulNBits>("gate", {narrow});
  Op<MatMulNBits> up = Find<MatMulNBits>("up", {narrow});
  Op<op::Gelu> gelu = Find<op::Gelu>("the activation", {gate});
  Op<Mul> gated = Find<Mul>("the gated product", {gelu, up});
  Op<MatMulNBits> down = Find<MatMulNBits>("down", {gated});
  Op<Cast> widen = Maybe<Cast>("the cast behind the MLP", down);
  Op<RmsNorm> mlp_norm = Find<RmsNorm>("the MLP's norm", {widen});
  Op<SkipRmsNorm> post =
      Find<SkipRmsNorm>("the last norm", {pre.output(SkipRmsNorm::kSum), mlp_norm});

  Mlp MlpOf(const Match& m) const {
    return {m[gate].projection(), m[up].projection(), m[down].projection()};
  }

  void Check(Match& m) const override {
    MlpOf(m).Check(m);
    m.Require(m[gelu].is_tanh(), "its Gelu is the exact one, and SSGMLP has the tanh form");
    m.RequireSame("the norms' epsilons", m[pre].epsilon(), m[branch_norm].epsilon(),
                  m[mlp_norm].epsilon(), m[post].epsilon());
  }

  void AdjustDemands(const Match& m, std::vector<Demand>& demands) const override {
    BlameInexactShapes(m, m[pre].node(), demands);
  }

  void Build(const Match& m, Draft& draft) const override {
    FusedOp fused(draft);
    fused.Activation(m[residual]).Activation(m[branch_norm].x());
    fused.Operands({m[branch_norm].gain(), m[pre].gain()});
    MlpOf(m).AddTo(fused, draft);
    fused.Operands({m[mlp_norm].gain(), m[post].gain()});
    fused.Set("epsilon", m[pre].epsilon()).Set("has_gelu", 1);
    fused.Emit(kSsgmlp, draft.InLayer("ssgmlp"), {m[post].y(), UsedSum(m[post])});

    if (!NpuOf(m).has_catalog() && !NpuOf(m).generation().guesses_bin_names) {
      draft.Warn("SSGMLP has no kernel among the open v1 bins, so it needs a library that has one");
    }
    if (m.Has(narrow) || m.Has(widen)) {
      draft.Warn(
          "SSGMLP absorbs the casts that kept the residual in fp32: harmless in bf16, but decoding "
          "in fp16 can overflow");
    }
  }
};

const Registered kPass({"hybrid_llm_ssmlp",
                        "Fuses a gated MLP with the residual sums and norms around it",
                        {Rewrite<FuseSsmlp>("SSMLP"), Rewrite<FuseSsgmlp>("SSGMLP")}});

}  // namespace
}  // namespace npuc::ryzenai
