#include "weights/quantize_blocks.h"

#include <cstring>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weights/quantize_blocks.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace npuc::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kBlockGroup>;
using Words = hn::RebindToUnsigned<Floats>;
using V = hn::Vec<Floats>;
using Group = float[kLongestBlock][kBlockGroup];

// The numbers of steps into which a block's range is divided, in turn. The 16 values span 15 steps,
// so more than 15 steps clip.
constexpr float kSteps[] = {14.0F, 14.5F, 15.0F, 15.4F, 15.8F, 16.2F, 16.7F, 17.4F};
// fp16's smallest step.
constexpr float kLeastScale = 0x1p-24F;

HWY_INLINE V Splat(float value) { return hn::Set(Floats(), value); }

HWY_INLINE V Masked(V values, uint32_t added, uint32_t kept) {
  const Words u;
  return hn::BitCast(Floats(),
                     hn::And(hn::Add(hn::BitCast(u, values), hn::Set(u, added)), hn::Set(u, kept)));
}

HWY_INLINE V ToStoredScale(V scale) {
  const V tiny = hn::Mul(hn::Round(hn::Mul(scale, Splat(1 / kLeastScale))), Splat(kLeastScale));
  const V bf16 = Masked(scale, 0x8000, 0xFFFF0000);
  return hn::Max(hn::IfThenElse(hn::Lt(scale, Splat(0x1p-17F)), tiny, bf16), Splat(kLeastScale));
}

// The multiples of a scale from -zero to 15 - zero.
struct Grid {
  Grid(V scale, V zero)
      : inverse(hn::Div(Splat(1), scale)),
        least(hn::Neg(zero)),
        greatest(hn::Sub(Splat(15), zero)) {}

  HWY_INLINE V Nearest(V x) const {
    return hn::Round(hn::Clamp(hn::Mul(x, inverse), least, greatest));
  }

  V inverse;
  V least;
  V greatest;
};

struct Choice {
  V scale;
  V zero;
};

// Each try rounds to a grid, and then fits the scale to those roundings by least squares.
HWY_INLINE Choice Search(const Group& group, int64_t size, size_t lane) {
  const Floats d;
  V low = hn::Zero(d);
  V high = hn::Zero(d);
  HWY_ALIGN Group coarse;
  for (int64_t i = 0; i < size; ++i) {
    const V x = hn::Load(d, &group[i][lane]);
    low = hn::Min(low, x);
    high = hn::Max(high, x);
    // With 4 bits less, its products below are exact, be they fused with the sums or not.
    hn::Store(Masked(x, 0, 0xFFFFFFF0), d, &coarse[i][lane]);
  }
  const V range = hn::Max(hn::Sub(high, low), Splat(kLeastScale));
  const V middle = hn::Mul(hn::Add(high, low), Splat(0.5F));
  Choice best{hn::Div(range, Splat(15)), Splat(8)};
  V best_gain = hn::Zero(d);
  for (const float steps : kSteps) {
    const V scale = hn::Div(range, Splat(steps));
    const V zero =
        hn::Clamp(hn::Round(hn::Sub(Splat(7.5F), hn::Div(middle, scale))), Splat(0), Splat(15));
    const Grid grid(scale, zero);
    V xq = hn::Zero(d);
    V qq = hn::Zero(d);
    for (int64_t i = 0; i < size; ++i) {
      const V x = hn::Load(d, &coarse[i][lane]);
      const V q = grid.Nearest(x);
      xq = hn::MulAdd(x, q, xq);
      qq = hn::MulAdd(q, q, qq);
    }
    // By how much the squared error is below the block's squared size.
    const V fitted = hn::Div(xq, hn::Max(qq, Splat(1)));
    const V gain = hn::Mul(fitted, xq);
    const auto is_better = hn::Gt(gain, best_gain);
    best = {hn::IfThenElse(is_better, fitted, best.scale),
            hn::IfThenElse(is_better, zero, best.zero)};
    best_gain = hn::Max(gain, best_gain);
  }
  return {ToStoredScale(best.scale), best.zero};
}

HWY_INLINE void Encode(const Group& group, int64_t size, size_t lane, Choice choice,
                       QuantizedGroup& out) {
  const Floats d;
  const Words u;
  const Grid grid(choice.scale, choice.zero);
  V errors = hn::Zero(d);
  V sizes = hn::Zero(d);
  for (int64_t word = 0; word < size / 8; ++word) {
    auto bits = hn::Zero(u);
    for (int64_t i = 8 * word; i < 8 * word + 8; ++i) {
      const V x = hn::Load(d, &group[i][lane]);
      const V q = grid.Nearest(x);
      const V error = hn::Sub(x, hn::Mul(q, choice.scale));
      errors = hn::Add(errors, hn::Mul(error, error));
      sizes = hn::Add(sizes, hn::Mul(x, x));
      // Next to 2^23, a float's lowest bits are the integer itself.
      const auto value = hn::BitCast(u, hn::Add(hn::Add(q, choice.zero), Splat(0x1p23F)));
      bits = hn::Or(hn::ShiftRight<4>(bits), hn::ShiftLeft<28>(value));
    }
    hn::StoreU(bits, u, &out.words[word][lane]);
  }
  const hn::RebindToSigned<Floats> s;
  hn::StoreU(choice.scale, d, &out.scales[lane]);
  hn::StoreU(hn::ConvertTo(s, choice.zero), s, &out.zero_points[lane]);
  hn::StoreU(errors, d, &out.squared_errors[lane]);
  hn::StoreU(sizes, d, &out.squared_sizes[lane]);
}

void QuantizeLanes(const float* values, int64_t block_size, int64_t element_stride,
                   int64_t block_stride, QuantizedGroup& out) {
  HWY_ALIGN Group group;
  for (int64_t i = 0; i < block_size; ++i) {
    const float* line = values + i * element_stride;
    if (block_stride == 1) {
      std::memcpy(group[i], line, sizeof(group[i]));
    } else {
      for (int64_t block = 0; block < kBlockGroup; ++block)
        group[i][block] = line[block * block_stride];
    }
  }
  for (size_t lane = 0; lane < kBlockGroup; lane += hn::Lanes(Floats())) {
    Encode(group, block_size, lane, Search(group, block_size, lane), out);
  }
}

}  // namespace
}  // namespace npuc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuc {
namespace {

HWY_EXPORT(QuantizeLanes);

}  // namespace

void QuantizeGroup(const float* values, int64_t block_size, int64_t element_stride,
                   int64_t block_stride, QuantizedGroup& out) {
  HWY_DYNAMIC_DISPATCH(QuantizeLanes)(values, block_size, element_stride, block_stride, out);
}

}  // namespace npuc
#endif  // HWY_ONCE
