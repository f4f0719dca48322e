// r = x + a;  Norm(r), r  ->  SSLRN(x, a), for the norms that no larger fusion took
#include "targets/ryzenai/passes/lowering.h"

namespace npuc::ryzenai {
namespace {

class LowerSkipNorm final : public NpuPattern {
  Op<op::SkipRmsNorm> norm = Find<op::SkipRmsNorm>("the norm");

  void Check(Match& m) const override {
    m.Require(NpuOf(m).generation().has_sslrn, NpuOf(m).generation().releases,
              " have no operator for a residual sum and norm outside a fused MLP");
    m.Require(!As<op::RmsNorm>(ResidualFirst(m[norm]).second->producer()),
              "a residual of normed branches, as Gemma has, goes to the NPU only within SSGMLP");
  }

  void Build(const Match& m, Draft& draft) const override {
    const auto [residual, branch] = ResidualFirst(m[norm]);
    FusedOp(draft)
        .Activation(residual)
        .Activation(branch)
        .Operands({m[norm].gain()})
        .Set("epsilon", m[norm].epsilon())
        .Emit(kSslrn, draft.InLayer("sslrn"), {m[norm].y(), UsedSum(m[norm])});
  }
};

const Registered kPass({"hybrid_llm_sslrn",
                        "Moves each residual sum and norm that no fusion took to the NPU",
                        {Rewrite<LowerSkipNorm>()}});

}  // namespace
}  // namespace npuc::ryzenai
