#include "targets/ryzenai/op_library/fused_operator.h"
#include "targets/ryzenai/op_library/operators.h"

namespace npuc::ops {
namespace {

class Slrn final : public FusedOperator {
 public:
  explicit Slrn(const NodeInfo& node)
      : FusedOperator(node, {CastRule::kEmptiness, {0}, {0}}), epsilon_(node.Float("epsilon")) {}

  void Compute(const Call& call) const override {
    const Run run(*this, call);
    run.Write(0, RmsNorm(run.Read(0), run.Constant(1), epsilon_));
  }

 private:
  float epsilon_;
};

class Sslrn final : public FusedOperator {
 public:
  explicit Sslrn(const NodeInfo& node)
      : FusedOperator(node, {CastRule::kCount, {0, 1}, {0, 1}}), epsilon_(node.Float("epsilon")) {}

  void Compute(const Call& call) const override {
    const Run run(*this, call);
    const Rows sum = Sum(run.Read(0), run.Read(1));
    run.Write(0, RmsNorm(sum, run.Constant(2), epsilon_));
    run.Write(1, sum);
  }

 private:
  float epsilon_;
};

}  // namespace

std::unique_ptr<Operator> MakeSslrn(const NodeInfo& node) { return std::make_unique<Sslrn>(node); }
std::unique_ptr<Operator> MakeSlrn(const NodeInfo& node) { return std::make_unique<Slrn>(node); }

}  // namespace npuc::ops
