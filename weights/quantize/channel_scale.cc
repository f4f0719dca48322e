#include "weights/quantize/channel_scale.h"

#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "support/half.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weights/quantize/channel_scale.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace npuc::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Sums have this many terms side by side on every processor, so that all round alike.
constexpr size_t kWidth = 8;
using Floats = hn::CappedTag<float, kWidth>;
using Integers = hn::RebindToSigned<Floats>;

// The search runs on a histogram, in which a step spans 16 bins or more.
constexpr int kHalfBins = 256;
constexpr int kBins = 2 * kHalfBins + 1;
constexpr size_t kTries = 3 * kWidth;

float StepOf(size_t attempt) {
  return kHalfBins / (7 + 8.5F * static_cast<float>(attempt) / (kTries - 1));
}

// For each bin, the squared error of a weight in it with each attempt's step.
std::vector<float> TabulateErrors() {
  std::vector<float> errors;
  for (int bin = 0; bin < kBins; ++bin) {
    for (size_t attempt = 0; attempt < kTries; ++attempt) {
      const float steps = static_cast<float>(bin - kHalfBins) / StepOf(attempt);
      const float miss = (steps - NearestStep(steps)) * StepOf(attempt);
      errors.push_back(miss * miss);
    }
  }
  return errors;
}

float Stored(float scale) {
  constexpr float kLeast = 0x1p-24F;
  const float size = std::max(Bf16ToFloat(FloatToBf16(std::abs(scale))), kLeast);
  return std::copysign(size < 1 ? Fp16ToFloat(FloatToFp16(size)) : size, scale);
}

float Extreme(std::span<const float> weights) {
  const hn::ScalableTag<float> d;
  auto least = hn::Zero(d);
  auto most = least;
  for (size_t i = 0; i < weights.size(); i += hn::Lanes(d)) {
    const auto some = hn::LoadN(d, &weights[i], weights.size() - i);
    least = hn::Min(least, some);
    most = hn::Max(most, some);
  }
  const float low = hn::ReduceMin(d, least);
  const float high = hn::ReduceMax(d, most);
  return high > -low ? high : low;
}

double Squares(std::span<const float> weights) {
  const Floats d;
  std::array<float, kWidth> sums;
  for (size_t lane = 0; lane < kWidth; lane += hn::Lanes(d)) {
    auto sum = hn::Zero(d);
    for (size_t i = lane; i < weights.size(); i += kWidth) {
      const auto some = hn::LoadN(d, &weights[i], weights.size() - i);
      sum = hn::Add(sum, hn::Mul(some, some));
    }
    hn::StoreU(sum, d, &sums[lane]);
  }
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

float Scale(std::span<const float> weights, std::span<const float> importance) {
  const float extreme = Extreme(weights);
  if (!std::isnormal(kHalfBins / extreme)) return Stored(extreme / -8);
  // The grid reaches one step further down than up, so the extreme is turned down, to bin 0.
  std::array<float, kBins> bins = {};
  const float to_bins = -kHalfBins / extreme;
  for (size_t i = 0; i < weights.size(); ++i) {
    const auto bin = static_cast<int>(weights[i] * to_bins + (kHalfBins + 0.5F));
    bins[bin] += importance.empty() ? 1 : importance[i];
  }

  static const std::vector<float> table = TabulateErrors();
  const Floats d;
  std::array<float, kTries> errors;
  for (size_t lane = 0; lane < kWidth; lane += hn::Lanes(d)) {
    auto first = hn::Zero(d);
    auto second = first;
    auto third = first;
    for (int bin = 0; bin < kBins; ++bin) {
      const float* row = &table[bin * kTries + lane];
      const auto count = hn::Set(d, bins[bin]);
      first = hn::Add(first, hn::Mul(count, hn::LoadU(d, row)));
      second = hn::Add(second, hn::Mul(count, hn::LoadU(d, row + kWidth)));
      third = hn::Add(third, hn::Mul(count, hn::LoadU(d, row + 2 * kWidth)));
    }
    hn::StoreU(first, d, &errors[lane]);
    hn::StoreU(second, d, &errors[lane + kWidth]);
    hn::StoreU(third, d, &errors[lane + 2 * kWidth]);
  }
  return Stored(StepOf(std::ranges::min_element(errors) - errors.begin()) / to_bins);
}

ChannelError Summed(std::span<const float> errors, std::span<const float> sizes) {
  return {std::accumulate(errors.begin(), errors.end(), 0.0),
          std::accumulate(sizes.begin(), sizes.end(), 0.0)};
}

ChannelError Round(std::span<const float> weights, float scale, uint8_t* pairs) {
  const Floats d;
  const hn::Rebind<uint8_t, Floats> bytes;
  const auto step = hn::Set(d, scale);
  std::array<float, kWidth> errors;
  std::array<float, kWidth> sizes;
  for (size_t lane = 0; lane < kWidth; lane += hn::Lanes(d)) {
    auto error = hn::Zero(d);
    auto size = error;
    for (size_t pair = lane; pair < weights.size() / 2; pair += kWidth) {
      hn::Vec<Floats> even;
      hn::Vec<Floats> odd;
      hn::LoadInterleaved2(d, &weights[2 * pair], even, odd);
      const auto low = hn::Round(hn::Clamp(hn::Div(even, step), hn::Set(d, -8), hn::Set(d, 7)));
      const auto high = hn::Round(hn::Clamp(hn::Div(odd, step), hn::Set(d, -8), hn::Set(d, 7)));
      const auto packed = hn::Add(hn::Add(low, hn::Mul(high, hn::Set(d, 16))), hn::Set(d, 0x88));
      hn::StoreU(hn::DemoteTo(bytes, hn::ConvertTo(Integers(), packed)), bytes, pairs + pair);
      size = hn::Add(size, hn::Add(hn::Mul(even, even), hn::Mul(odd, odd)));
      even = hn::Sub(even, hn::Mul(low, step));
      odd = hn::Sub(odd, hn::Mul(high, step));
      error = hn::Add(error, hn::Add(hn::Mul(even, even), hn::Mul(odd, odd)));
    }
    hn::StoreU(error, d, &errors[lane]);
    hn::StoreU(size, d, &sizes[lane]);
  }
  return Summed(errors, sizes);
}

ChannelError RoundToInt8(std::span<const float> weights, float scale, int8_t* steps) {
  const Floats d;
  const hn::Rebind<int8_t, Floats> bytes;
  const auto step = hn::Set(d, scale);
  std::array<float, kWidth> errors;
  std::array<float, kWidth> sizes;
  for (size_t lane = 0; lane < kWidth; lane += hn::Lanes(d)) {
    auto error = hn::Zero(d);
    auto size = error;
    for (size_t i = lane; i < weights.size(); i += kWidth) {
      const size_t left = weights.size() - i;
      const auto some = hn::LoadN(d, &weights[i], left);
      const auto nearest = hn::ConvertTo(
          Integers(), hn::Add(hn::Div(some, step), hn::CopySignToAbs(hn::Set(d, 0.5F), some)));
      hn::StoreN(hn::DemoteTo(bytes, nearest), bytes, steps + i, left);
      const auto miss = hn::Sub(some, hn::Mul(hn::ConvertTo(d, nearest), step));
      error = hn::Add(error, hn::Mul(miss, miss));
      size = hn::Add(size, hn::Mul(some, some));
    }
    hn::StoreU(error, d, &errors[lane]);
    hn::StoreU(size, d, &sizes[lane]);
  }
  return Summed(errors, sizes);
}

}  // namespace
}  // namespace npuc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuc {
namespace {

HWY_EXPORT(Extreme);
HWY_EXPORT(Squares);
HWY_EXPORT(Scale);
HWY_EXPORT(Round);
HWY_EXPORT(RoundToInt8);

}  // namespace

float LargestMagnitude(std::span<const float> weights) {
  return std::abs(HWY_DYNAMIC_DISPATCH(Extreme)(weights));
}

double SumOfSquares(std::span<const float> weights) {
  return HWY_DYNAMIC_DISPATCH(Squares)(weights);
}

float ChannelScale(std::span<const float> weights, std::span<const float> importance) {
  return HWY_DYNAMIC_DISPATCH(Scale)(weights, importance);
}

ChannelError RoundChannel(std::span<const float> weights, float scale, uint8_t* pairs) {
  return HWY_DYNAMIC_DISPATCH(Round)(weights, scale, pairs);
}

ChannelError RoundChannelToInt8(std::span<const float> weights, float scale, int8_t* steps) {
  return HWY_DYNAMIC_DISPATCH(RoundToInt8)(weights, scale, steps);
}

}  // namespace npuc
#endif  // HWY_ONCE
