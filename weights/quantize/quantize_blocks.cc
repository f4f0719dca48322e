#include "weights/quantize/quantize_blocks.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weights/quantize/quantize_blocks.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <utility>
#include "weights/quantize/stored_scale-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace npuc::HWY_NAMESPACE {
namespace {

using Floats = hn::CappedTag<float, kBlockGroup>;
using Words = hn::RebindToUnsigned<Floats>;
using V = hn::Vec<Floats>;
using Sums = hn::RebindToSigned<Floats>;
using Shorts = hn::Repartition<int16_t, Floats>;

// Element i of the block in each lane is at `first[i * pitch]`.
struct Blocks {
  const float* first;
  int64_t pitch;
  int64_t size;

  HWY_INLINE V operator[](int64_t i) const { return hn::LoadU(Floats(), first + i * pitch); }
};

// The search works on 16-bit integers, two in each lane, in which a block's range is this long.
constexpr float kFixedRange = 2048;
// The numbers of steps into which a block's range is divided, in turn, in sixteenths. The 16 values
// span 15 steps, so more than 15 steps clip.
constexpr int16_t kSixteenths[] = {224, 232, 240, 246, 253, 259, 267, 278};
static_assert(kLongestBlock * kFixedRange * 15 * kMostImportance < 0x1p31F,
              "a sum must not overflow");
static_assert(16 * kFixedRange == 0x1p15F, "a fixed-point product must give the number of steps");

HWY_INLINE V Splat(float value) { return hn::Set(Floats(), value); }

struct Choice {
  V scale;
  V zero;
};

// Only x86 has a conversion that is quicker for values in range.
template <typename Floats>
HWY_INLINE hn::Vec<Sums> NearestInRange(Sums sums, Floats values) {
  if constexpr (requires { NearestIntInRange(sums, values); }) {
    return NearestIntInRange(sums, values);
  } else {
    return hn::NearestInt(values);
  }
}

// The lower halves of two integers, in one lane.
HWY_INLINE hn::Vec<Shorts> Paired(hn::Vec<Sums> low, hn::Vec<Sums> high) {
  return hn::BitCast(Shorts(), hn::OrAnd(hn::ShiftLeft<16>(high), low, hn::Set(Sums(), 0xFFFF)));
}

// Each try rounds to a grid, and then fits the scale to those roundings by least squares.
template <bool kIsWeighted>
HWY_INLINE Choice Search(Blocks blocks, bool is_symmetric, GroupImportance importance) {
  const Floats d;
  const Sums sums;
  const Shorts shorts;
  V lows[2] = {hn::Zero(d), hn::Zero(d)};
  V highs[2] = {hn::Zero(d), hn::Zero(d)};
  for (int64_t i = 0; i < blocks.size; i += 2) {
    lows[0] = hn::Min(lows[0], blocks[i]);
    highs[0] = hn::Max(highs[0], blocks[i]);
    lows[1] = hn::Min(lows[1], blocks[i + 1]);
    highs[1] = hn::Max(highs[1], blocks[i + 1]);
  }
  const V low = hn::Min(lows[0], lows[1]);
  const V high = hn::Max(highs[0], highs[1]);
  const V span = is_symmetric ? hn::Mul(hn::Max(high, hn::Neg(low)), Splat(2)) : hn::Sub(high, low);
  V to_fixed = hn::Div(Splat(kFixedRange), hn::Clamp(span, Splat(kLeastScale), Splat(0x1p127F)));
  // A symmetric grid reaches one step further down than up, so the larger extreme is turned down.
  if (is_symmetric) to_fixed = hn::CopySignToAbs(to_fixed, hn::Sub(hn::Abs(low), high));
  HWY_ALIGN int16_t pairs[kLongestBlock / 2][2 * kBlockGroup];
  for (int64_t i = 0; i < blocks.size; i += 2) {
    hn::Store(Paired(NearestInRange(sums, hn::Mul(blocks[i], to_fixed)),
                     NearestInRange(sums, hn::Mul(blocks[i + 1], to_fixed))),
              shorts, pairs[i / 2]);
  }

  const V middle = hn::Mul(hn::Add(high, low), to_fixed);
  Choice best{Splat(kFixedRange / 15), Splat(8)};
  V best_gain = hn::Zero(d);
  for (const int16_t sixteenths : kSixteenths) {
    const V middle_step = hn::Mul(middle, Splat(static_cast<float>(sixteenths) * 0x1p-16F));
    const V zero =
        is_symmetric ? Splat(8)
                     : hn::Clamp(hn::Round(hn::Sub(Splat(7.5F), middle_step)), Splat(0), Splat(15));
    const auto whole_zero = NearestInRange(sums, zero);
    const auto least = hn::Neg(Paired(whole_zero, whole_zero));
    const auto greatest = hn::Add(least, hn::Set(shorts, 15));
    const auto factor = hn::Set(shorts, sixteenths);
    auto xq = hn::Zero(sums);
    auto qq = hn::Zero(sums);
#pragma GCC unroll 4
    for (int64_t i = 0; i < blocks.size / 2; ++i) {
      const auto x = hn::Load(shorts, pairs[i]);
      const auto q = hn::Clamp(hn::MulFixedPoint15(x, factor), least, greatest);
      auto weighted = q;
      if constexpr (kIsWeighted) {
        const auto both = hn::LoadU(Words(), importance.pairs + i * importance.pitch);
        weighted = hn::Mul(q, hn::BitCast(shorts, both));
      }
      xq = hn::Add(xq, hn::WidenMulPairwiseAdd(sums, x, weighted));
      qq = hn::Add(qq, hn::WidenMulPairwiseAdd(sums, q, weighted));
    }
    // By how much the squared error is below the block's squared size.
    V fitted = hn::Div(hn::ConvertTo(d, xq), hn::Max(hn::ConvertTo(d, qq), Splat(1)));
    V gain = hn::Mul(fitted, hn::ConvertTo(d, xq));
    if constexpr (kIsWeighted) {
      // A single important element would otherwise pull the grid far from all the others.
      const float step = 0x1p15F / static_cast<float>(sixteenths);
      fitted = hn::Clamp(fitted, Splat(0.85F * step), Splat(1.15F * step));
      gain = hn::Mul(fitted, hn::Sub(hn::ConvertTo(d, xq),
                                     hn::Mul(hn::Mul(fitted, Splat(0.5F)), hn::ConvertTo(d, qq))));
    }
    const auto is_better = hn::Gt(gain, best_gain);
    best = {hn::IfThenElse(is_better, fitted, best.scale),
            hn::IfThenElse(is_better, zero, best.zero)};
    best_gain = hn::Max(gain, best_gain);
  }
  return {ToStoredScale(hn::Div(best.scale, to_fixed)), best.zero};
}

// Word w of the block in each lane goes to `words[w * kBlockGroup]`.
HWY_INLINE void Encode(Blocks blocks, Choice choice, uint32_t* words, size_t lane,
                       QuantizedGroup& out) {
  const Floats d;
  const Words u;
  // Next to 2^23, a sum is rounded to an integer, which is then the float's lowest bits.
  const V least = Splat(0x1p23F);
  const V greatest = Splat(0x1p23F + 15);
  const V origin = hn::Add(least, choice.zero);
  const V inverse = hn::Div(Splat(1), choice.scale);
  V errors = hn::Zero(d);
  V sizes = hn::Zero(d);
  for (int64_t word = 0; word < blocks.size / 8; ++word) {
    auto bits = hn::Zero(u);
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      const V x = blocks[8 * word + i];
      const V value = hn::Clamp(hn::Add(hn::Mul(x, inverse), origin), least, greatest);
      // A product of 4 and 8 bits is exact, be it fused with the sum or not.
      const V error = hn::NegMulAdd(hn::Sub(value, origin), choice.scale, x);
      errors = hn::Add(errors, hn::Mul(error, error));
      sizes = hn::Add(sizes, hn::Mul(x, x));
      bits = hn::OrAnd(bits, hn::ShiftLeftSame(hn::BitCast(u, value), 4 * i),
                       hn::Set(u, 15U << 4 * i));
    }
    hn::StoreU(bits, u, &words[word * kBlockGroup + lane]);
  }
  hn::StoreU(choice.scale, d, &out.scales[lane]);
  hn::StoreU(hn::ConvertTo(Sums(), choice.zero), Sums(), &out.zero_points[lane]);
  hn::StoreU(errors, d, &out.squared_errors[lane]);
  hn::StoreU(sizes, d, &out.squared_sizes[lane]);
}

// Moves the elements at even places to the first half, and the others to the second. Doing so once
// for each bit of a matrix's width transposes it.
template <class D>
HWY_INLINE void Unzip(D d, const hn::TFromD<D>* from, int64_t count, hn::TFromD<D>* to) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count / 2; i += static_cast<int64_t>(hn::Lanes(d))) {
    hn::Vec<D> even;
    hn::Vec<D> odd;
    hn::LoadInterleaved2(d, from + 2 * i, even, odd);
    hn::StoreU(even, d, to + i);
    hn::StoreU(odd, d, to + count / 2 + i);
  }
}

void SideBySide(const float* values, BlockFormat format, int64_t pitch, GroupImportance importance,
                QuantizedGroup& out) {
  for (size_t lane = 0; lane < kBlockGroup; lane += hn::Lanes(Floats())) {
    const Blocks blocks{values + lane, pitch, format.size};
    const Choice choice =
        importance.pairs
            ? Search<true>(blocks, format.is_symmetric, {importance.pairs + lane, importance.pitch})
            : Search<false>(blocks, format.is_symmetric, {});
    Encode(blocks, choice, out.words, lane, out);
  }
  HWY_ALIGN uint32_t spare[kLongestBlock / 8 * kBlockGroup];
  for (int64_t width = 1; width < kBlockGroup; width *= 4) {
    Unzip(Words(), out.words, format.size / 8 * kBlockGroup, spare);
    Unzip(Words(), spare, format.size / 8 * kBlockGroup, out.words);
  }
}

void Consecutive(const float* values, BlockFormat format, GroupImportance importance,
                 QuantizedGroup& out) {
  HWY_ALIGN float buffers[2][kLongestBlock * kBlockGroup];
  for (int64_t width = 1, turn = 0; width < format.size; width *= 2, turn ^= 1) {
    Unzip(Floats(), values, format.size * kBlockGroup, buffers[turn]);
    values = buffers[turn];
  }
  SideBySide(values, format, kBlockGroup, importance, out);
}

}  // namespace
}  // namespace npuc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuc {
namespace {

HWY_EXPORT(Consecutive);
HWY_EXPORT(SideBySide);

}  // namespace

void QuantizeConsecutive(const float* values, BlockFormat format, GroupImportance importance,
                         QuantizedGroup& out) {
  HWY_DYNAMIC_DISPATCH(Consecutive)(values, format, importance, out);
}

void QuantizeSideBySide(const float* values, BlockFormat format, int64_t pitch,
                        GroupImportance importance, QuantizedGroup& out) {
  HWY_DYNAMIC_DISPATCH(SideBySide)(values, format, pitch, importance, out);
}

}  // namespace npuc
#endif  // HWY_ONCE
