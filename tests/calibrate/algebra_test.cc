#include <catch2/generators/catch_generators.hpp>

#include <random>

#include "calibrate/algebra/cholesky.h"
#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

// Small integers, whose sums are exact in any order.
Matrix Integers(int64_t rows, int64_t columns) {
  std::mt19937 random(rows * columns);
  Matrix matrix(rows, columns);
  for (int64_t row = 0; row < rows; ++row)
    std::ranges::generate(matrix[row], [&] { return static_cast<float>(random() % 7) - 3; });
  return matrix;
}

// The largest distance of c from `start` + sign * a b, by the definition.
double LargestMiss(View a, View b, View start, float sign, View c) {
  double largest = 0;
  for (int64_t i = 0; i < c.rows; ++i) {
    for (int64_t j = 0; j < c.columns; ++j) {
      double sum = start[i][j];
      for (int64_t k = 0; k < b.rows; ++k) sum += sign * a[i][k] * b[k][j];
      largest = std::max(largest, std::abs(sum - c[i][j]));
    }
  }
  return largest;
}

TEST_CASE("products of any size are right in both forms, on every vector target") {
  const auto [m, k, n] = GENERATE(
      table<int64_t, int64_t, int64_t>({{1, 1, 1}, {15, 97, 7}, {6, 200, 64}, {9, 30, 147}}));
  const Matrix a = Integers(m, k);
  const Matrix b = Integers(k, n);
  const Matrix start = Integers(m, n);
  ForEachVectorTarget([&] {
    Matrix transposed(k, m);
    Transpose(a.view(), transposed.view());
    Matrix sum = start;
    AddProduct(a.view(), Form::kPlain, b.view(), sum.view());
    CHECK(LargestMiss(a.view(), b.view(), start.view(), 1, sum.view()) == 0);
    Matrix difference = start;
    AddProduct(transposed.view(), Form::kTransposed, b.view(), difference.view(), -1);
    CHECK(LargestMiss(a.view(), b.view(), start.view(), -1, difference.view()) == 0);
  });
}

TEST_CASE("the Cholesky factor times its transpose is the matrix") {
  constexpr int64_t kSize = 301;
  const Matrix x = Integers(2 * kSize, kSize);
  Matrix gram(kSize, kSize);
  AddProduct(x.view(), Form::kTransposed, x.view(), gram.view());
  Matrix lower = gram;
  REQUIRE(Factor(lower.view(), 2));
  for (int64_t i = 0; i < kSize; ++i) std::ranges::fill(lower[i].subspan(i + 1), 0);
  Matrix upper(kSize, kSize);
  Transpose(lower.view(), upper.view());
  CHECK(LargestMiss(lower.view(), upper.view(), Matrix(kSize, kSize).view(), 1, gram.view()) <
        1e-5 * gram[0][0]);

  gram[200][200] = -1;
  CHECK(!Factor(gram.view(), 2));
}

}  // namespace
}  // namespace npuc::testing
