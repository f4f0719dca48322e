#include "passes/lowering.h"

namespace npuc {
namespace {

using op::QMoE;

class LowerQMoE final : public NpuPattern {
  Op<QMoE> moe = Find<QMoE>("the experts");

  void Build(const Match& m, Draft& draft) const override {
    const QMoE experts = m[moe];
    FusedOp fused(draft);
    fused.Activation(experts.x()).Activation(experts.router());
    for (int slot = QMoE::kWeights; slot < QMoE::kSlots; ++slot) {
      fused.Operands({experts.input(slot)});
    }
    for (const Attribute& attribute : experts.node().attributes) {
      fused.Set(attribute.name, attribute.content);
    }
    fused.Set("num_experts", experts.count()).Set("num_fc", 2);
    for (const int fc : {0, 1}) {
      const QMoE::Sizes sizes = experts.sizes(fc);
      fused.Set(StrCat("k_FC", fc + 1), sizes.k)
          .Set(StrCat("n_FC", fc + 1), sizes.n)
          .Set(StrCat("block_size_FC", fc + 1), sizes.block_size);
    }
    fused.Emit(draft.settings().npu_only ? ryzenai::kQMoEBf : ryzenai::kQMoE, experts.node().name,
               {experts.y()});
    draft.Warn(
        "QMoE's blob layout is inferred. Its experts are read as a cpu export stores them; a "
        "cuda export may have reordered them, which the graph does not say");
  }
};

const Registered kPass({"hybrid_llm_qmoe",
                        "Moves each mixture of experts to the NPU",
                        {Rewrite<LowerQMoE>()}});

}  // namespace
}  // namespace npuc
