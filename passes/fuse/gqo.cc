// GQA(qkv, past) Wo  ->  GQO(qkv, past, Wo)
#include "passes/lowering.h"

namespace npuc {
namespace {

using op::Gqa;
using op::MatMulNBits;

// Where the attention's input comes from.
enum class Feed : uint8_t { kMatMul, kConcat, kAnything };

class FuseGqo final : public NpuPattern {
 public:
  explicit FuseGqo(Feed feed)
      : gqa(Find<Gqa>("the attention", OperandsFor(feed))),
        projection(Find<MatMulNBits>("the output projection", {gqa})) {}

 private:
  Op<Gqa> gqa;
  Op<MatMulNBits> projection;

  std::vector<Operand> OperandsFor(Feed feed) {
    if (feed == Feed::kMatMul) return {Keep<MatMulNBits>("the QKV projection"), kAbsent, kAbsent};
    if (feed == Feed::kConcat) return {Keep<op::Concat>("the packed QKV"), kAbsent, kAbsent};
    return {};
  }

  // The runtime cannot pad this projection, so a kernel must have its very shape.
  void AdjustKernels(const Match& m, std::vector<KernelNeed>& needs) const override {
    const Projection w = m[projection].projection();
    KernelNeed& last = needs.back();
    last = {&m[gqa].node(),
            {KernelGroup::Kind::kOutputMatMul,
             {w.blocks() * w.block_size(), w.n(), last.group.numbers[2]}}};
  }

  void Build(const Match& m, Draft& draft) const override {
    const Gqa attention = m[gqa];
    const Projection w = m[projection].projection();
    FusedOp fused(draft);
    for (int slot = 0; slot < Gqa::kSlots; ++slot) {
      if (slot <= Gqa::kValue) {
        fused.Activation(attention.input(slot));
      } else {
        fused.Operands({attention.input(slot)});
      }
    }
    SetAttention(attention, fused);

    // The GPU's path ignores the projection's bias, so that is added outside.
    const bool adds_bias = !m.settings().npu_only && w.HasNonZeroBias();
    fused.Weights(w, "o_proj_").Operands({adds_bias ? ZeroBiasFor(w, draft) : BiasOf(w, draft)});
    const std::vector<Value*> results = {attention.node().output(Gqa::kPresentKey),
                                         attention.node().output(Gqa::kPresentValue),
                                         m[projection].y()};
    std::vector<Value*> fresh = fused.EmitLike(ryzenai::kGqo, draft.InLayer("gqo"), results);
    if (adds_bias) fresh.back() = AddBias(*fresh.back(), w.bias(), draft);
    for (size_t i = 0; i < results.size(); ++i) draft.Replace(results[i], fresh[i]);
  }

  static void SetAttention(const Gqa& attention, FusedOp& fused) {
    const Attributes& given = attention.node().attributes;
    fused.Set("num_heads", attention.num_heads())
        .Set("kv_num_heads", attention.kv_num_heads())
        .Set("head_size", attention.head_size())
        .Set("scale", attention.scale())
        .Set("do_rotary", attention.rotates() ? 1 : 0)
        .Set("rotary_interleaved", given.Int("rotary_interleaved"));
    if (given.Has("softcap")) fused.Set("softcap", given.Float("softcap"));
    if (given.Has("local_window_size")) {
      fused.Set("local_window_size", given.Int("local_window_size"));
    }
    if (attention.rotates() && attention.rotary_dim() != attention.head_size()) {
      fused.Set("rotary_embedding_dim", attention.rotary_dim());
    }
  }

  static Value* AddBias(Value& unbiased, Value* bias, Draft& draft) {
    // The source has no tensor for the sum without its bias.
    unbiased.producer()->input(0)->source.clear();
    Node& add = draft.Add(op::Add::kInfo.name, draft.InLayer("o_proj_bias"), {&unbiased, bias});
    add.origin.declined = "the GPU's path through GQO ignores a bias";
    return draft.Output(add, unbiased.name(), unbiased.type);
  }
};

const Registered kPass({"hybrid_llm_gqo",
                        "Fuses attention with its output projection",
                        {Rewrite<FuseGqo>("GQO_Pre_Merged_QKV", Feed::kMatMul),
                         Rewrite<FuseGqo>("GQO_Pre_Split_QKV", Feed::kConcat),
                         Rewrite<FuseGqo>("GQO_unsplit_QKV", Feed::kAnything)}});

}  // namespace
}  // namespace npuc
