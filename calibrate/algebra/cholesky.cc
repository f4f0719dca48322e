#include "calibrate/algebra/cholesky.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/parallel.h"

namespace npuc {
namespace {

constexpr int64_t kRowsInJob = 192;

bool FactorSquare(MutableView a) {
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j <= i; ++j) {
      const double rest =
          a[i][j] - std::inner_product(a[i].begin(), a[i].begin() + j, a[j].begin(), 0.0);
      if (i == j && !(rest > 0)) return false;
      a[i][j] = static_cast<float>(i == j ? std::sqrt(rest) : rest / a[j][j]);
    }
  }
  return true;
}

}  // namespace

// A panel of columns at a time: subtract the share of the columns before it, factor its square on
// the diagonal, and divide the rows below by that.
bool Factor(MutableView a, int threads) {
  for (int64_t left = 0; left < a.rows; left += kPanelColumns) {
    const int64_t width = std::min(kPanelColumns, a.rows - left);
    const MutableView done = a.Columns(0, left);
    const MutableView panel = a.Columns(left, width);
    Matrix earlier(left, width);
    Transpose(done.Rows(left, width), earlier.view());
    AddProduct(done.Rows(left, width), Form::kPlain, earlier.view(), panel.Rows(left, width), -1);
    if (!FactorSquare(panel.Rows(left, width))) return false;
    Matrix inverse(width, width);
    for (int64_t i = 0; i < width; ++i) inverse[i][i] = 1;
    BackSubstitute(panel.Rows(left, width), inverse.view());
    const int64_t below = left + width;
    const Status status =
        ParallelFor(CeilDiv(a.rows - below, kRowsInJob), threads, [&](size_t job) {
          const int64_t top = below + static_cast<int64_t>(job) * kRowsInJob;
          const MutableView own = panel.Rows(top, std::min(kRowsInJob, a.rows - top));
          Matrix rest(own.rows, width);
          for (int64_t i = 0; i < own.rows; ++i) std::ranges::swap_ranges(own[i], rest[i]);
          AddProduct(done.Rows(top, own.rows), Form::kPlain, earlier.view(), rest.view(), -1);
          AddProduct(rest.view(), Form::kPlain, inverse.view(), own);
          return OkStatus();
        });
    if (!status.ok()) throw std::bad_alloc();
  }
  return true;
}

void BackSubstitute(View lower, MutableView b) {
  for (int64_t i = b.rows - 1; i >= 0; --i) {
    for (float& value : b[i]) value /= lower[i][i];
    AddProduct(lower.Rows(i, 1).Columns(0, i), Form::kTransposed, b.Rows(i, 1), b.Rows(0, i), -1);
  }
}

}  // namespace npuc
