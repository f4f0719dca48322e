#include "calibrate/solve/solver.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "calibrate/algebra/cholesky.h"
#include "support/bytes.h"
#include "support/statistics.h"
#include "weights/quantize/channel_scale.h"
#include "weights/quantize/lpbq.h"

namespace npuc {
namespace {

// Each channel is damped by a share of its own energy, since a few huge channels would rule a mean.
// The share grows as the tokens get few, and their correlations are more and more by chance.
std::vector<float> DampedDiagonal(const Hessian& hessian) {
  const int64_t k = hessian.channels();
  const float share =
      0.01F + 1.5F * static_cast<float>(k) / static_cast<float>(hessian.tokens() + 1);
  std::vector<float> diagonal(k);
  for (int64_t i = 0; i < k; ++i) diagonal[i] = hessian.at(i, i);
  const float floor = Median(diagonal) + 1e-9F * std::ranges::max(diagonal);
  for (float& energy : diagonal) energy += share * (energy + floor);
  return diagonal;
}

std::vector<LpbqGrid> LpbqGridsOf(View weights) {
  std::vector<LpbqGrid> grids;
  std::vector<float> column(weights.rows);
  for (int64_t c = 0; c < weights.columns; ++c) {
    for (int64_t i = 0; i < weights.rows; ++i) column[i] = weights[i][c];
    grids.push_back(LpbqGridOf(column));
  }
  return grids;
}

// The same as SearchGrids(), for symmetric grids whose scales the solution already holds.
void RoundToGivenGrids(const BlockProblem& problem, const BlockSolution& solution) {
  const View targets = problem.targets;
  Matrix misses(targets.rows, targets.columns);
  std::ranges::fill(solution.zero_points, 8);
  for (int64_t j = targets.rows - 1; j >= 0; --j) {
    const std::span<float> values = solution.steps[j];
    std::ranges::copy(targets[j], values.begin());
    const int64_t done = targets.rows - 1 - j;
    if (done > 0) {
      AddProduct(problem.feedback.Rows(j, 1).Columns(j + 1, done), Form::kPlain,
                 misses.view().Rows(j + 1, done), solution.steps.Rows(j, 1));
    }
    for (int64_t c = 0; c < targets.columns; ++c) {
      const float step = NearestStep(values[c] / solution.scales[c]);
      const float rounded = step * solution.scales[c];
      solution.losses[c] += problem.costs[j] * (values[c] - rounded) * (values[c] - rounded);
      misses[j][c] = targets[j][c] - rounded;
      values[c] = step;
    }
  }
}

}  // namespace

Solver::Solver(const Hessian& hessian, BlockFormat format, int threads)
    : format_(format),
      energies_(DampedDiagonal(hessian)),
      lower_(hessian.channels(), hessian.channels()) {
  if (std::ranges::all_of(energies_, [](float energy) { return std::isnormal(energy); })) {
    Arrange();
    if (TryToFactor(hessian, threads)) return;
  }
  is_informed_ = false;
  std::ranges::fill(energies_, 1);
  Arrange();
  lower_ = Matrix(lower_.rows(), lower_.rows());
  for (int64_t i = 0; i < lower_.rows(); ++i) lower_[i][i] = 1;
}

// The strongest channels are rounded first, while most others can still make up for them.
void Solver::Arrange() {
  const int64_t k = lower_.rows();
  std::vector<float> strengths(CeilDiv(k, format_.size));
  for (int64_t i = 0; i < k; ++i) strengths[i / format_.size] += energies_[i];
  channels_.resize(k);
  std::iota(channels_.begin(), channels_.end(), 0);
  std::ranges::sort(channels_, {}, [&](int64_t i) {
    return std::tuple(strengths[i / format_.size], i / format_.size, energies_[i], i);
  });
  blocks_.clear();
  for (int64_t place = 0; place < k; ++place) {
    const int64_t index = channels_[place] / format_.size;
    if (blocks_.empty() || blocks_.back().index != index) blocks_.push_back({index, place, 0});
    ++blocks_.back().size;
  }
}

bool Solver::TryToFactor(const Hessian& hessian, int threads) {
  for (int64_t i = 0; i < lower_.rows(); ++i) {
    for (int64_t j = 0; j < i; ++j) lower_[i][j] = hessian.at(channels_[i], channels_[j]);
    lower_[i][i] = energies_[channels_[i]];
  }
  return Factor(lower_.view(), threads);
}

std::vector<float> Solver::own_energies() const {
  std::vector<float> own(channels_.size());
  for (int64_t i = 0; i < lower_.rows(); ++i) own[channels_[i]] = lower_[i][i] * lower_[i][i];
  return own;
}

// A channel counts by its energy, as the weights see it after their factors.
std::vector<float> Solver::ScalesOfColumns(View weights, std::span<const float> factors) const {
  std::vector<float> importance(weights.rows);
  const float strongest = std::ranges::max(energies_);
  for (int64_t i = 0; i < weights.rows; ++i)
    importance[i] = energies_[i] / strongest / (factors[i] * factors[i]);
  std::vector<float> scales(weights.columns);
  std::vector<float> column(weights.rows);
  for (int64_t c = 0; c < weights.columns; ++c) {
    for (int64_t i = 0; i < weights.rows; ++i) column[i] = weights[i][c];
    scales[c] = ChannelScale(column, importance);
  }
  return scales;
}

RoundedColumns Solver::Round(View weights, std::span<const float> factors) const {
  const int64_t k = weights.rows;
  const int64_t n = weights.columns;
  const int64_t count = std::ssize(blocks_);
  RoundedColumns rounded{{k, n}, {count, n}, {count, n}, std::vector<float>(n)};
  // By place, and without the factors, as L is.
  Matrix errors(k, n);
  Matrix targets(format_.size, n);
  Matrix steps(format_.size, n);
  Matrix feedback(format_.size, format_.size);
  std::vector<float> costs(format_.size);
  const std::vector<float> given =
      format_.is_channel_wise ? ScalesOfColumns(weights, factors) : std::vector<float>();
  const std::vector<LpbqGrid> grids =
      format_.is_lpbq ? LpbqGridsOf(weights) : std::vector<LpbqGrid>();
  std::vector<float> units(grids.size());
  std::ranges::transform(grids, units.begin(), &LpbqGrid::unit);
  for (const auto [index, first, size] : std::views::reverse(blocks_)) {
    const std::span<const int64_t> channels = std::span(channels_).subspan(first, size);
    const View columns = lower_.view().Columns(first, size);
    const View own = columns.Rows(first, size);
    const int64_t done = first + size;

    // The targets are the values that would best make up for the errors so far.
    const MutableView target = targets.view().Rows(0, size);
    for (int64_t j = 0; j < size; ++j) std::ranges::fill(target[j], 0);
    AddProduct(columns.Rows(done, k - done), Form::kTransposed, errors.view().Rows(done, k - done),
               target);
    BackSubstitute(own, target);
    for (int64_t j = 0; j < size; ++j) {
      const float factor = factors[channels[j]];
      std::ranges::transform(weights[channels[j]], target[j], target[j].begin(),
                             [&](float weight, float shift) { return weight + factor * shift; });
      const float pivot = own[j][j] / factor;
      costs[j] = pivot * pivot;
      for (int64_t i = j + 1; i < size; ++i)
        feedback[j][i] = own[i][j] / factors[channels[i]] / pivot;
    }

    const std::span<float> scales = rounded.scales[index];
    std::ranges::copy(given, scales.begin());
    for (size_t c = 0; c < grids.size(); ++c)
      scales[c] = units[c] * (grids[c].widest == index ? kLpbqMultiples : 1);
    (format_.is_channel_wise ? RoundToGivenGrids : SearchGrids)(
        {target, feedback.view(), costs, format_.is_symmetric, units},
        {steps.view(), scales, rounded.zero_points[index], rounded.losses});
    for (int64_t j = 0; j < size; ++j) {
      std::ranges::copy(steps[j], rounded.steps[channels[j]].begin());
      const float inverse = 1 / factors[channels[j]];
      for (int64_t c = 0; c < n; ++c)
        errors[first + j][c] = (weights[channels[j]][c] - steps[j][c] * scales[c]) * inverse;
    }
  }
  return rounded;
}

}  // namespace npuc
