#include "exec/half_product.h"

#include <algorithm>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "exec/half_product.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace npuc::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A tile's sums stay in registers, of which x86 has 16 before AVX-512.
constexpr int kTileRows = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;
constexpr int kTileColumns = 4;

template <int kRows, int kColumns>
HWY_INLINE void ComputeTile(const HalfProduct& product, int64_t top, int64_t left) {
  const hn::ScalableTag<float> d;
  const hn::Rebind<uint16_t, decltype(d)> bits;
  const hn::Rebind<hwy::float16_t, decltype(d)> halves;
  const int64_t k = product.k;
  const float* x = product.x + top * k;
  const uint16_t* w = product.w + left * k;
  hn::Vec<decltype(d)> sums[kRows * kColumns];
  for (auto& sum : sums) sum = hn::Zero(d);
  const auto accumulate = [&](int64_t i, size_t count) HWY_ATTR {
#pragma GCC unroll 4
    for (int column = 0; column < kColumns; ++column) {
      const auto weights =
          hn::PromoteTo(d, hn::BitCast(halves, hn::LoadN(bits, w + column * k + i, count)));
#pragma GCC unroll 4
      for (int row = 0; row < kRows; ++row) {
        auto& sum = sums[row * kColumns + column];
        sum = hn::MulAdd(hn::LoadN(d, x + row * k + i, count), weights, sum);
      }
    }
  };
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  int64_t i = 0;
  for (; i + lanes <= k; i += lanes) accumulate(i, lanes);
  if (i < k) accumulate(i, k - i);
#pragma GCC unroll 16
  for (int each = 0; each < kRows * kColumns; ++each) {
    const int64_t column = left + each % kColumns;
    product.y[(top + each / kColumns) * product.n + column] =
        hn::ReduceSum(d, sums[each]) + product.bias[column];
  }
}

template <int kRows>
HWY_FLATTEN void ComputeRows(const HalfProduct& product, int64_t top, int64_t left, int64_t end) {
  for (; left + kTileColumns <= end; left += kTileColumns)
    ComputeTile<kRows, kTileColumns>(product, top, left);
  for (; left < end; ++left) ComputeTile<kRows, 1>(product, top, left);
}

void ComputeColumns(const HalfProduct& product, int64_t left, int64_t end) {
  int64_t top = 0;
  for (; top + kTileRows <= product.m; top += kTileRows)
    ComputeRows<kTileRows>(product, top, left, end);
  for (; top < product.m; ++top) ComputeRows<1>(product, top, left, end);
}

}  // namespace
}  // namespace npuc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuc {
namespace {

HWY_EXPORT(ComputeColumns);

}  // namespace

void HalfProduct::Compute(int64_t first, int64_t count) const {
  HWY_DYNAMIC_DISPATCH(ComputeColumns)(*this, first, first + count);
}

}  // namespace npuc
#endif  // HWY_ONCE
