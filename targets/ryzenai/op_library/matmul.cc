#include <algorithm>

#include "targets/ryzenai/op_library/fused_operator.h"
#include "targets/ryzenai/op_library/operators.h"

namespace npuc::ops {
namespace {

class MatMul final : public FusedOperator {
 public:
  explicit MatMul(const NodeInfo& node)
      : FusedOperator(node, {CastRule::kEmptiness, {0}, {0}, {1, 2, 3, 4}, {5}}),
        matrix_(Matrix::Of(node, "")) {
    // The runtime does not read the attribute `prune`.
    const Dims declared = node.DeclaredOutputDims(0);
    prunes_ = is_last_in_header() && declared.size() == 3 && declared[1] == 1;
    if (prunes_ && node.Int("prune", 0) != 0) file().MarkPruned();
  }

  void Compute(const Call& call) const override {
    const Run run(*this, call);
    Rows x = run.Read(0);
    if (prunes_ && run.length() > 1) {
      Rows last(run.batch(), x.width());
      for (size_t i = 0; i < run.batch(); ++i) {
        std::copy_n(x[(i + 1) * run.length() - 1], x.width(), last[i]);
      }
      x = std::move(last);
    }
    run.Write(0, run.Multiply(matrix_, x, 0, 1, 4));
  }

 private:
  Matrix matrix_;
  bool prunes_;
};

}  // namespace

std::unique_ptr<Operator> MakeMatMul(const NodeInfo& node) {
  return std::make_unique<MatMul>(node);
}

}  // namespace npuc::ops
