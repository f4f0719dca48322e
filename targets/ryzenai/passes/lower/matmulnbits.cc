#include "targets/ryzenai/passes/lowering.h"

namespace npuc::ryzenai {
namespace {

class LowerMatMul final : public NpuPattern {
  Op<op::MatMulNBits> matmul = Find<op::MatMulNBits>("the matmul");

  // A lone matmul tells the runtime its padded shape, so any kernel that holds it will do.
  void AdjustDemands(const Match& m, std::vector<Demand>& demands) const override {
    demands = {{&m[matmul].node(), Demand::MatMul{ShapeOf(m[matmul].projection())}}};
  }

  void Build(const Match& m, Draft& draft) const override {
    const Projection w = m[matmul].projection();
    FusedOp(draft)
        .Activation(m[matmul].x())
        .Weights(w, "")
        .Bias(w)
        .Emit(NpuOf(m).decodes() ? kMatMulBf : kMatMul, w.node->name, {m[matmul].y()});
  }
};

const Registered kPass({"hybrid_llm_matmulnbits",
                        "Moves each MatMulNBits that no fusion took to the NPU",
                        {Rewrite<LowerMatMul>()}});

}  // namespace
}  // namespace npuc::ryzenai
