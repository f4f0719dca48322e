#include "calibrate/solve/grid_search.h"

#include "weights/quantize/lpbq.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "calibrate/solve/grid_search.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weights/quantize/stored_scale-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace npuc::HWY_NAMESPACE {
namespace {

using Floats = hn::CappedTag<float, kBlockGroup>;
using V = hn::Vec<Floats>;

// Each scale is tried with two zero points, or with both signs.
constexpr int kScales = 56;
// The tried grids span from this share of the block's range down to that.
constexpr float kWidest = 1.15F;
constexpr float kNarrowest = 0.7F;
// So many grids are tried at once, which hides the latency of their sums.
constexpr int kAtOnce = 8;

HWY_INLINE V Splat(float value) { return hn::Set(Floats(), value); }

struct Grid {
  V scale;
  V zero;
  V loss;
};

// Sets each grid's loss. Only a single grid stores its steps.
template <int kCount>
HWY_INLINE void Round(const BlockProblem& problem, int64_t lane, Grid* grids, MutableView steps) {
  const Floats d;
  const int64_t size = problem.targets.rows;
  V errors[kLongestBlock][kCount];
  V inverses[kCount];
  for (int g = 0; g < kCount; ++g) {
    inverses[g] = hn::Div(Splat(1), grids[g].scale);
    grids[g].loss = hn::Zero(d);
  }
  for (int64_t j = size - 1; j >= 0; --j) {
    const V target = hn::LoadU(d, &problem.targets[j][lane]);
    const float* feedback = problem.feedback[j].data();
    V values[kCount];
#pragma GCC unroll 8
    for (int g = 0; g < kCount; ++g) values[g] = target;
    for (int64_t i = size - 1; i > j; --i) {
      const V share = Splat(feedback[i]);
#pragma GCC unroll 8
      for (int g = 0; g < kCount; ++g) values[g] = hn::MulAdd(share, errors[i][g], values[g]);
    }
    const V cost = Splat(problem.costs[j]);
#pragma GCC unroll 8
    for (int g = 0; g < kCount; ++g) {
      Grid& grid = grids[g];
      const V quant =
          hn::Clamp(hn::Round(hn::MulAdd(values[g], inverses[g], grid.zero)), Splat(0), Splat(15));
      const V step = hn::Sub(quant, grid.zero);
      const V miss = hn::NegMulAdd(step, grid.scale, values[g]);
      errors[j][g] = hn::NegMulAdd(step, grid.scale, target);
      grid.loss = hn::MulAdd(hn::Mul(cost, miss), miss, grid.loss);
      if constexpr (kCount == 1) hn::StoreU(step, d, &steps[j][lane]);
    }
  }
}

// One of the two grids that span `share` of the range from `low` to `high`.
HWY_INLINE Grid GridOf(V low, V high, float share, bool is_second, bool is_symmetric) {
  if (is_symmetric) {
    const V up = is_second ? hn::Neg(low) : high;
    const V down = is_second ? high : hn::Neg(low);
    const V step = hn::Max(hn::Mul(up, Splat(share / 7)), hn::Mul(down, Splat(share / 8)));
    return {ToStoredScale(is_second ? hn::Neg(step) : step), Splat(8), Splat(0)};
  }
  const V scale = ToStoredScale(hn::Mul(hn::Sub(high, low), Splat(share / 15)));
  const V middle = hn::Div(hn::Mul(hn::Add(high, low), Splat(0.5F)), scale);
  const V zero = hn::Floor(hn::Sub(Splat(is_second ? 8.5F : 7.5F), middle));
  return {scale, hn::Clamp(zero, Splat(0), Splat(15)), Splat(0)};
}

HWY_INLINE Grid LpbqMultiple(const BlockProblem& problem, const BlockSolution& solution,
                             int64_t lane, int multiple) {
  const V scale =
      hn::Mul(hn::LoadU(Floats(), &problem.units[lane]), Splat(static_cast<float>(multiple)));
  return {hn::Max(scale, hn::LoadU(Floats(), &solution.scales[lane])), Splat(8), Splat(0)};
}

void Search(const BlockProblem& problem, const BlockSolution& solution) {
  const Floats d;
  for (int64_t lane = 0; lane < problem.targets.columns;
       lane += static_cast<int64_t>(hn::Lanes(d))) {
    V low = hn::Zero(d);
    V high = hn::Zero(d);
    for (int64_t j = 0; j < problem.targets.rows; ++j) {
      low = hn::Min(low, hn::LoadU(d, &problem.targets[j][lane]));
      high = hn::Max(high, hn::LoadU(d, &problem.targets[j][lane]));
    }
    const bool is_lpbq = !problem.units.empty();
    Grid best = is_lpbq ? LpbqMultiple(problem, solution, lane, kLpbqMultiples)
                        : GridOf(low, high, 1, false, problem.is_symmetric);
    best.loss = hn::Inf(d);
    for (int first = 0; first < (is_lpbq ? kLpbqMultiples : 2 * kScales); first += kAtOnce) {
      Grid grids[kAtOnce];
      for (int g = 0; g < kAtOnce; ++g) {
        const int index = (first + g) / 2;
        const float share = kWidest - (kWidest - kNarrowest) * static_cast<float>(index) / kScales;
        grids[g] = is_lpbq ? LpbqMultiple(problem, solution, lane, first + g + 1)
                           : GridOf(low, high, share, g % 2 == 1, problem.is_symmetric);
      }
      Round<kAtOnce>(problem, lane, grids, solution.steps);
      for (const Grid& grid : grids) {
        const auto is_better = hn::Lt(grid.loss, best.loss);
        best = {hn::IfThenElse(is_better, grid.scale, best.scale),
                hn::IfThenElse(is_better, grid.zero, best.zero),
                hn::IfThenElse(is_better, grid.loss, best.loss)};
      }
    }
    Round<1>(problem, lane, &best, solution.steps);
    hn::StoreU(best.scale, d, &solution.scales[lane]);
    hn::StoreU(best.zero, d, &solution.zero_points[lane]);
    hn::StoreU(hn::Add(best.loss, hn::LoadU(d, &solution.losses[lane])), d, &solution.losses[lane]);
  }
}

}  // namespace
}  // namespace npuc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuc {
namespace {

HWY_EXPORT(Search);

}  // namespace

void SearchGrids(const BlockProblem& problem, const BlockSolution& solution) {
  HWY_DYNAMIC_DISPATCH(Search)(problem, solution);
}

}  // namespace npuc
#endif  // HWY_ONCE
