#include "passes/lowering.h"

namespace npuc {
namespace {

class LowerMatMul final : public NpuPattern {
  Op<op::MatMulNBits> matmul = Find<op::MatMulNBits>("the matmul");

  // A lone matmul tells the runtime its padded shape, so any kernel that holds it will do.
  void AdjustKernels(const Match& m, std::vector<KernelNeed>& needs) const override {
    const Projection w = m[matmul].projection();
    needs = {{w.node, m.support().MatMulKernel(w.k(), w.n(), w.block_size())}};
  }

  void Build(const Match& m, Draft& draft) const override {
    const Projection w = m[matmul].projection();
    FusedOp(draft)
        .Activation(m[matmul].x())
        .Weights(w, "")
        .Bias(w)
        .Emit(m.settings().npu_only ? ryzenai::kMatMulBf : ryzenai::kMatMul, w.node->name,
              {m[matmul].y()});
  }
};

const Registered kPass({"hybrid_llm_matmulnbits",
                        "Moves each MatMulNBits that no fusion took to the NPU",
                        {Rewrite<LowerMatMul>()}});

}  // namespace
}  // namespace npuc
