// Reshape(Norm(Reshape(x, [.., heads, size])), x's shape)  ->  SLRN(x): a norm over each head
#include "targets/ryzenai/passes/lowering.h"

namespace npuc::ryzenai {
namespace {

using op::Cast;
using op::Reshape;

class FuseSlrn final : public NpuPattern {
  Op<Reshape> split = Find<Reshape>("the split into heads");
  Op<Cast> widen = Maybe<Cast>("the cast before the norm", split);
  Op<op::RmsNorm> norm = Find<op::RmsNorm>("the norm", {widen});
  Op<Cast> narrow = Maybe<Cast>("the cast behind the norm", norm);
  Op<Reshape> join = Find<Reshape>("the joining of heads", {narrow});

  void Check(Match& m) const override {
    if (!m.Require(m[split].target() && m[join].target(), "the shapes are not constant")) return;
    if (!m.Require(!m[split].target()->empty() && !m[join].target()->empty(), "it gives a scalar"))
      return;
    const Type& in = m[split].x()->type;
    const Type& out = m[join].y()->type;
    m.Require(IsActivationType(in.dtype) && IsActivationType(out.dtype), "it is not of floats");
    const Dim width = in.dim(2);
    const bool keeps_batch = (m[split].target()->front() == 0 && m[join].target()->front() == 0) ||
                             (!in.dim(0).is_unknown() && in.dim(0) == out.dim(0));
    m.Require(in.rank() == 3 && out.rank() == 3 && width.is_static() && out.dim(2) == width &&
                  keeps_batch &&
                  width.size() % std::max<int64_t>(m[norm].gain()->type.dim(0).size(), 1) == 0,
              "the result is ", ToString(out), ", not the input's ", ToString(in),
              " in whole heads");
  }

  void Build(const Match& m, Draft& draft) const override {
    draft.Absorb(m[split].shape());
    draft.Absorb(m[join].shape());
    FusedOp(draft)
        .Activation(m[split].x())
        .Operands({m[norm].gain()})
        .Set("epsilon", m[norm].epsilon())
        .Set("axis", -1)
        .Set("stash_type", 1)
        .Set("shape_in", *m[split].target())
        .Set("shape_out", *m[join].target())
        .Emit(kSlrn, draft.InLayer("slrn"), {m[join].y()});
  }
};

const Registered kPass({"hybrid_llm_sln",
                        "Fuses a norm over each head with its reshapes",
                        {Rewrite<FuseSlrn>()}});

}  // namespace
}  // namespace npuc::ryzenai
