#pragma once

#include "calibrate/algebra/matrix.h"

namespace npuc {

// A copy of the tokens, which are the rows, with the few huge tokens scaled down.
Matrix Tempered(View input);

// H, the sum of x x^T over a matrix's inputs. An error e in a column of the matrix adds e^T H e to
// the squared error of its products.
class Hessian {
 public:
  explicit Hessian(int64_t channels) : lower_(channels, channels) {}

  // Each view has a row for each token, and its first token counts `first_weight` times.
  Status Add(std::span<const View> inputs, int threads, float first_weight = 1);

  int64_t channels() const { return lower_.rows(); }
  int64_t tokens() const { return tokens_; }
  float at(int64_t i, int64_t j) const { return lower_[std::max(i, j)][std::min(i, j)]; }

 private:
  Matrix lower_;
  int64_t tokens_ = 0;
};

}  // namespace npuc
