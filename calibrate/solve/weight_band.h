#pragma once

#include "calibrate/algebra/matrix.h"
#include "ir/tensor.h"

namespace npuc {

// Some columns of a K x N tensor of floats, in memory, in the form that is cheapest to read.
class WeightBand {
 public:
  static StatusOr<WeightBand> Read(const Tensor& matrix, int64_t first, int64_t count);

  // In its form, the view is K x `count`.
  View view() const { return view_; }
  Form form() const { return form_; }
  float at(int64_t row, int64_t column) const {
    return form_ == Form::kPlain ? view_[row][column] : view_[column][row];
  }

 private:
  WeightBand(const Tensor& stored, Form form);

  Scratch bytes_;
  View view_;
  Form form_;
};

}  // namespace npuc
