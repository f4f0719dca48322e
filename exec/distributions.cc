#include "exec/distributions.h"

#include <algorithm>
#include <cmath>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "exec/distributions.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace npuc::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The index of the first largest logit, if all are numbers.
size_t TopOf(std::span<const float> logits) {
  const hn::ScalableTag<float> d;
  auto tops = hn::Set(d, logits[0]);
  for (size_t i = 0; i < logits.size(); i += hn::Lanes(d))
    tops = hn::Max(tops, hn::LoadNOr(tops, d, &logits[i], logits.size() - i));
  return (std::ranges::find(logits, hn::ReduceMax(d, tops)) - logits.begin()) % logits.size();
}

Divergence Compare(std::span<const float> expected, std::span<const float> actual) {
  const hn::ScalableTag<double> d;
  const hn::Rebind<float, decltype(d)> floats;
  const size_t expected_top = TopOf(expected);
  const size_t actual_top = TopOf(actual);
  auto expected_sums = hn::Zero(d);
  auto actual_sums = hn::Zero(d);
  auto weighted_gaps = hn::Zero(d);
  for (size_t i = 0; i < expected.size(); i += hn::Lanes(d)) {
    const size_t count = std::min(hn::Lanes(d), expected.size() - i);
    const auto want = hn::Sub(hn::PromoteTo(d, hn::LoadN(floats, &expected[i], count)),
                              hn::Set(d, expected[expected_top]));
    const auto got = hn::Sub(hn::PromoteTo(d, hn::LoadN(floats, &actual[i], count)),
                             hn::Set(d, actual[actual_top]));
    const auto weight = hn::IfThenElseZero(hn::FirstN(d, count), hn::Exp(d, want));
    // A product with 0 keeps a NaN, which Exp() may not.
    expected_sums = hn::Add(expected_sums, hn::MulAdd(want, hn::Zero(d), weight));
    actual_sums = hn::Add(actual_sums, hn::IfThenElseZero(hn::FirstN(d, count), hn::Exp(d, got)));
    weighted_gaps = hn::MulAdd(weight, hn::Sub(want, got), weighted_gaps);
  }
  const double expected_sum = hn::ReduceSum(d, expected_sums);
  const double actual_sum = hn::ReduceSum(d, actual_sums);
  const double kl =
      hn::ReduceSum(d, weighted_gaps) / expected_sum + std::log(actual_sum / expected_sum);
  // Rounding may take a divergence of nearly 0 below it.
  return {.kl = std::max(kl, 0.0),
          .agrees_on_top1 = expected_top == actual_top,
          .expected_total = expected[expected_top] + std::log(expected_sum),
          .actual_total = actual[actual_top] + std::log(actual_sum)};
}

}  // namespace
}  // namespace npuc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuc {

HWY_EXPORT(Compare);

Divergence CompareDistributions(std::span<const float> expected, std::span<const float> actual) {
  return HWY_DYNAMIC_DISPATCH(Compare)(expected, actual);
}

}  // namespace npuc
#endif  // HWY_ONCE
