#include <algorithm>

#include "calibrate/algebra/matrix.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "calibrate/algebra/multiply.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace npuc::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 16>;

// A tile's sums take three quarters of the vector registers.
constexpr int kTileRows = 6;
constexpr int kTileVectors = !HWY_ARCH_X86 || HWY_TARGET <= HWY_AVX3 ? 4 : 2;
// So many rows of a panel stay in the first-level cache.
constexpr int64_t kPanelRows = 96;

// Element (i, k) of a matrix in either form.
struct Strided {
  const float* data;
  int64_t row_pitch;
  int64_t column_pitch;
};

// c += a b, for kRows rows and up to kVectors vectors. `b` is `depth` rows of a panel.
template <int kRows, int kVectors>
HWY_INLINE void AddTile(Strided a, const float* b, int64_t depth, MutableView c) {
  const Floats d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  hn::Vec<Floats> sums[kRows][kVectors];
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(d);
  for (int64_t k = 0; k < depth; ++k, b += kPanelColumns, a.data += a.column_pitch) {
#pragma GCC unroll 6
    for (int row = 0; row < kRows; ++row) {
      const auto factor = hn::Set(d, a.data[row * a.row_pitch]);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v)
        sums[row][v] = hn::MulAdd(factor, hn::LoadU(d, b + v * lanes), sums[row][v]);
    }
  }
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) {
    const int64_t left = i % kVectors * lanes;
    const auto sum = sums[i / kVectors][i % kVectors];
    float* row = c.data + i / kVectors * c.pitch;
    if (left + lanes <= c.columns) {
      hn::StoreU(hn::Add(sum, hn::LoadU(d, row + left)), d, row + left);
    } else if (left < c.columns) {
      hn::StoreN(hn::Add(sum, hn::LoadN(d, row + left, c.columns - left)), d, row + left,
                 c.columns - left);
    }
  }
}

template <int kVectors>
HWY_INLINE void AddTiles(Strided a, const float* b, int64_t depth, MutableView c) {
  int64_t row = 0;
  for (; row + kTileRows <= c.rows; row += kTileRows, a.data += kTileRows * a.row_pitch)
    AddTile<kTileRows, kVectors>(a, b, depth, c.Rows(row, kTileRows));
  for (; row + 2 <= c.rows; row += 2, a.data += 2 * a.row_pitch)
    AddTile<2, kVectors>(a, b, depth, c.Rows(row, 2));
  if (row < c.rows) AddTile<1, kVectors>(a, b, depth, c.Rows(row, 1));
}

HWY_INLINE void Pack(View b, float sign, float* panel) {
  const Floats d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  for (int64_t k = 0; k < b.rows; ++k, panel += kPanelColumns) {
    for (int64_t left = 0; left < kPanelColumns; left += lanes) {
      const auto values = left + lanes <= b.columns ? hn::LoadU(d, &b[k][left])
                          : left < b.columns        ? hn::LoadN(d, &b[k][left], b.columns - left)
                                                    : hn::Zero(d);
      hn::Store(hn::Mul(values, hn::Set(d, sign)), d, panel + left);
    }
  }
}

void Multiply(View a, Form a_form, View b, MutableView c, float sign) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(Floats()));
  HWY_ALIGN float packed[kPanelRows * kPanelColumns];
  for (int64_t top = 0; top < b.rows; top += kPanelRows) {
    const Strided part = a_form == Form::kPlain ? Strided{a.data + top, a.pitch, 1}
                                                : Strided{a.data + top * a.pitch, 1, a.pitch};
    for (int64_t left = 0; left < b.columns; left += kPanelColumns) {
      const View own = b.Rows(top, std::min(kPanelRows, b.rows - top))
                           .Columns(left, std::min(kPanelColumns, b.columns - left));
      const bool is_panel = own.columns == kPanelColumns && own.pitch == kPanelColumns && sign == 1;
      if (!is_panel) Pack(own, sign, packed);
      const float* panel = is_panel ? own.data : packed;
      for (int64_t first = 0; first < own.columns; first += kTileVectors * lanes) {
        const MutableView sums = c.Columns(left + first, own.columns - first);
        // An expert sees only a few tokens.
        if (sums.columns <= lanes) {
          AddTiles<1>(part, panel + first, own.rows, sums);
        } else {
          AddTiles<kTileVectors>(part, panel + first, own.rows, sums);
        }
      }
    }
  }
}

// Squares of four by four go through registers, and a cache line of each side is used up at once.
void TransposeTiles(View from, MutableView to) {
  constexpr int64_t kLine = 16;
  const int64_t rows = HWY_TARGET == HWY_SCALAR ? 0 : from.rows / 4 * 4;
  const int64_t columns = from.columns / 4 * 4;
#if HWY_TARGET != HWY_SCALAR
  const hn::Full128<float> d;
  for (int64_t top = 0; top < rows; top += kLine) {
    for (int64_t j = 0; j < columns; j += 4) {
      for (int64_t i = top; i < std::min(top + kLine, rows); i += 4) {
        const auto line = [&](int64_t offset)
                              HWY_ATTR { return hn::LoadU(d, &from[i + offset][j]); };
        const auto even_low = hn::InterleaveLower(d, line(0), line(2));
        const auto odd_low = hn::InterleaveLower(d, line(1), line(3));
        const auto even_high = hn::InterleaveUpper(d, line(0), line(2));
        const auto odd_high = hn::InterleaveUpper(d, line(1), line(3));
        hn::StoreU(hn::InterleaveLower(d, even_low, odd_low), d, &to[j][i]);
        hn::StoreU(hn::InterleaveUpper(d, even_low, odd_low), d, &to[j + 1][i]);
        hn::StoreU(hn::InterleaveLower(d, even_high, odd_high), d, &to[j + 2][i]);
        hn::StoreU(hn::InterleaveUpper(d, even_high, odd_high), d, &to[j + 3][i]);
      }
    }
  }
#endif
  for (int64_t i = 0; i < from.rows; ++i) {
    for (int64_t j = i < rows ? columns : 0; j < from.columns; ++j) to[j][i] = from[i][j];
  }
}

}  // namespace
}  // namespace npuc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuc {

HWY_EXPORT(Multiply);
HWY_EXPORT(TransposeTiles);

void AddProduct(View a, Form a_form, View b, MutableView c, float sign) {
  HWY_DYNAMIC_DISPATCH(Multiply)(a, a_form, b, c, sign);
}

void Transpose(View from, MutableView to) { HWY_DYNAMIC_DISPATCH(TransposeTiles)(from, to); }

}  // namespace npuc
#endif  // HWY_ONCE
