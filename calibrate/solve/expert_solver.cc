#include "calibrate/solve/expert_solver.h"

#include <algorithm>

#include "weights/formats/experts.h"

namespace npuc {
namespace {

constexpr int64_t kTokensAtOnce = 2048;

}  // namespace

StatusOr<SolvedExpert> SolveExpert(const Mixture& mixture, int64_t expert,
                                   const RoutedTokens& routed, BlockFormat format, MatrixFile& file,
                                   int threads) {
  std::array hessians = {Hessian(mixture.bank(0).dims()[0]), Hessian(mixture.bank(1).dims()[0])};
  for (std::span<const uint64_t> rest = routed.ChoosersOf(expert); !rest.empty();) {
    const std::span<const uint64_t> own =
        rest.first(std::min<int64_t>(kTokensAtOnce, std::ssize(rest)));
    rest = rest.subspan(own.size());
    ABSL_ASSIGN_OR_RETURN(const Array rows, routed.Read(own));
    ABSL_ASSIGN_OR_RETURN(const std::vector<Array> gated,
                          mixture.Activate(expert, {&rows, 1}, threads));
    ABSL_RETURN_IF_ERROR(hessians[0].Add({{RowsOf(rows)}}, threads));
    ABSL_RETURN_IF_ERROR(hessians[1].Add({{RowsOf(gated[0])}}, threads));
  }

  format.size = BlockSizeFor(mixture.banks(), format.size);
  SolvedExpert solved;
  for (const int fc : {0, 1}) {
    const Solver solver(hessians[fc], format, threads);
    solved.is_starved |= hessians[fc].tokens() < hessians[fc].channels();
    solved.is_informed &= solver.is_informed();
    const std::vector<float> unscaled(hessians[fc].channels(), 1);
    ABSL_ASSIGN_OR_RETURN(QuantizedMatrix matrix,
                          file.Add(mixture.MatrixOf(fc, expert), solver, unscaled, threads));
    solved.layers.push_back(std::move(matrix));
  }
  return solved;
}

}  // namespace npuc
