#include "calibrate/solve/scale_search.h"

#include <algorithm>
#include <numeric>

#include "passes/quantize/balance.h"
#include "support/parallel.h"

namespace npuc {
namespace {

// The rules are tried on so many of the sampled columns.
constexpr int64_t kTriedColumns = 64;
constexpr double kPowers[] = {0.0625, 0.125, 0.1875, 0.25};

double LossWith(const ChannelScales& scales, const Solver& solver, const ColumnSample& sample) {
  const std::vector<float> factors = FactorsOf(scales);
  Matrix scaled(std::ssize(factors), kTriedColumns);
  for (int64_t column = 0; column < kTriedColumns; ++column) {
    const std::vector<float>& weights = sample[column * sample.size() / kTriedColumns];
    for (int64_t row = 0; row < scaled.rows(); ++row)
      scaled[row][column] = weights[row] * factors[row];
  }
  const std::vector<float> losses = solver.Round(scaled.view(), factors).losses;
  return std::accumulate(losses.begin(), losses.end(), 0.0);
}

}  // namespace

StatusOr<std::optional<ChannelScales>> ChooseChannelScales(const Solver& solver,
                                                           std::span<const Tensor> matrices,
                                                           const ChannelFold& fold, int threads) {
  ABSL_ASSIGN_OR_RETURN(const ColumnSample sample, SampleColumns(matrices));
  std::vector<ChannelScales> proposals = {ChannelScales(fold.leaders().size())};
  for (const std::vector<float>& energies : {solver.energies(), solver.own_energies()}) {
    for (const double power : kPowers)
      proposals.push_back(ProposeScales(energies, sample, fold.leaders(), power));
  }
  std::vector<double> losses(proposals.size());
  ABSL_RETURN_IF_ERROR(ParallelFor(proposals.size(), threads, [&](size_t i) {
    losses[i] = LossWith(proposals[i], solver, sample);
    return OkStatus();
  }));
  const size_t best = std::ranges::min_element(losses) - losses.begin();
  return best == 0 ? std::nullopt : std::optional(std::move(proposals[best]));
}

}  // namespace npuc
