#include <cmath>
#include <numeric>

#include "targets/ryzenai/op_library/fused_operator.h"
#include "targets/ryzenai/op_library/operators.h"

namespace npuc::ops {
namespace {

float Silu(float x) { return x / (1 + std::exp(-x)); }

float GeluTanh(float x) {
  return 0.5F * x * (1 + std::tanh(0.7978845608F * (x + 0.044715F * x * x * x)));
}

std::vector<size_t> Slots(size_t first, size_t count) {
  std::vector<size_t> slots(count);
  std::iota(slots.begin(), slots.end(), first);
  return slots;
}

// The two forms differ in their norms, and so in where the nine weight slots start.
class GatedMlp : public FusedOperator {
 protected:
  GatedMlp(const NodeInfo& node, size_t weights, size_t packed, float (*activation)(float))
      : FusedOperator(node,
                      {CastRule::kCount, {0, 1}, {0, 1}, Slots(weights, 9), Slots(packed, 3)}),
        gate_(Matrix::Of(node, "gate_")),
        up_(Matrix::Of(node, "up_")),
        down_(Matrix::Of(node, "down_")),
        weights_(weights),
        epsilon_(node.Float("epsilon")),
        activation_(activation) {}

  Rows Norm(const Run& run, Rows x, size_t gain_slot) const {
    return RmsNorm(std::move(x), run.Constant(gain_slot), epsilon_);
  }

  Rows Mlp(const Call& call, const Run& run, const Rows& x) const {
    Rows gated = run.Multiply(gate_, x, 0, weights_);
    const Rows up = run.Multiply(up_, x, 1, weights_ + 3);
    Require(up.width() == gated.width(), "gate and up differ in width");
    call.ParallelFor(x.count(), [&](size_t row) {
      for (size_t i = 0; i < up.width(); ++i) {
        gated[row][i] = activation_(gated[row][i]) * up[row][i];
      }
    });
    return run.Multiply(down_, gated, 2, weights_ + 6);
  }

 private:
  Matrix gate_;
  Matrix up_;
  Matrix down_;
  size_t weights_;
  float epsilon_;
  float (*activation_)(float);
};

class Ssmlp final : public GatedMlp {
 public:
  explicit Ssmlp(const NodeInfo& node) : GatedMlp(node, 3, 13, Silu) {}

  void Compute(const Call& call) const override {
    const Run run(*this, call);
    const Rows residual = Sum(run.Read(0), run.Read(1));
    const Rows sum = Sum(Mlp(call, run, Norm(run, residual, 2)), residual);
    run.Write(0, Norm(run, sum, 12));
    run.Write(1, sum);
  }
};

class Ssgmlp final : public GatedMlp {
 public:
  explicit Ssgmlp(const NodeInfo& node) : GatedMlp(node, 4, 15, GeluTanh) {}

  void Compute(const Call& call) const override {
    const Run run(*this, call);
    const Rows residual = Sum(run.Read(0), Norm(run, run.Read(1), 2));
    const Rows sum = Sum(Norm(run, Mlp(call, run, Norm(run, residual, 3)), 13), residual);
    run.Write(0, Norm(run, sum, 14));
    run.Write(1, sum);
  }
};

}  // namespace

std::unique_ptr<Operator> MakeSsmlp(const NodeInfo& node) { return std::make_unique<Ssmlp>(node); }
std::unique_ptr<Operator> MakeSsgmlp(const NodeInfo& node) {
  return std::make_unique<Ssgmlp>(node);
}

}  // namespace npuc::ops
