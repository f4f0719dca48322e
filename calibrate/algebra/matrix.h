// Dense fp32 matrices. Every routine computes on its caller's thread, and each sum runs in one
// order, so no result depends on how the work is shared out.
#pragma once

#include <span>
#include <vector>

#include "support/bytes.h"
#include "support/status.h"

namespace npuc {

// A part of a matrix that is stored row by row.
template <typename Float>
struct Tile {
  // NOLINTNEXTLINE(google-explicit-constructor): a tile converts as a pointer does.
  operator Tile<const Float>() const { return {data, rows, columns, pitch}; }
  std::span<Float> operator[](int64_t row) const {
    return {data + row * pitch, static_cast<size_t>(columns)};
  }
  Tile Rows(int64_t first, int64_t count) const {
    return {data + first * pitch, count, columns, pitch};
  }
  Tile Columns(int64_t first, int64_t count) const { return {data + first, rows, count, pitch}; }

  Float* data;
  int64_t rows;
  int64_t columns;
  int64_t pitch = columns;
};

using View = Tile<const float>;
using MutableView = Tile<float>;

// Starts as zeros. Its rows are an odd number of cache lines apart, so that those of a column do
// not compete for one set of the cache.
class Matrix {
 public:
  Matrix(int64_t rows, int64_t columns)
      : rows_(rows),
        columns_(columns),
        pitch_((CeilDiv(columns, kLine) | 1) * kLine),
        values_(rows * pitch_) {}

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  View view() const { return {values_.data(), rows_, columns_, pitch_}; }
  MutableView view() { return {values_.data(), rows_, columns_, pitch_}; }
  std::span<const float> operator[](int64_t row) const { return view()[row]; }
  std::span<float> operator[](int64_t row) { return view()[row]; }

 private:
  // The floats in a cache line.
  static constexpr int64_t kLine = 16;

  int64_t rows_;
  int64_t columns_;
  int64_t pitch_;
  std::vector<float> values_;
};

enum class Form : uint8_t { kPlain, kTransposed };

// The widest `b` that AddProduct() takes at once. One that is just so wide, and has no gaps between
// its rows, is not copied.
inline constexpr int64_t kPanelColumns = 64;

// c += sign * a b, with `a` in its form. Unlike BLAS, this reads `a` as it lies: repacking the
// weights would take as long as multiplying a few tokens by them.
void AddProduct(View a, Form a_form, View b, MutableView c, float sign = 1);

// to = from^T.
void Transpose(View from, MutableView to);

}  // namespace npuc
