// The forms in which the NPU plugin finds a matrix of N rows and K columns:
//
//   floats     Convert(f16 [N, K])
//   channels   Convert(Convert(i4 or i8 [N, K]) * f16 [N, 1])
//   groups     Convert(Reshape(Convert(i4 or i8 [N, K / g, g]) * f16 [N, K / g, 1]))
#pragma once

#include "targets/openvino/ir/ops.h"

namespace npuc::openvino {

// The constants of one such form.
struct WeightForm {
  // Nothing unless `matrix` is the result of a form.
  static std::optional<WeightForm> Of(const Value* matrix);

  // Writes the form, and gives its result.
  Value* Widen(Ops& ops) const;

  const Tensor& tensor() const { return *data->initializer(); }
  bool has_groups() const { return tensor().dims().size() == 3; }
  int64_t n() const { return tensor().dims()[0]; }
  int64_t k() const { return tensor().element_count() / n(); }
  // How many weights of a row share a scale.
  int64_t group() const { return tensor().dims().back(); }

  Value* data;
  // Null for floats.
  Value* scales = nullptr;
};

// One layer of all the experts of a mixture. The plugin skips experts only in this form, which has
// no groups:
//
//   Convert(Convert(i4 [experts, N, K]) * f16 [experts, N, 1]), or the same with f16 weights
struct BankForm {
  static std::optional<BankForm> Of(const Value* matrices);
  Value* Widen(Ops& ops) const;

  const Tensor& tensor() const { return *data->initializer(); }
  int64_t experts() const { return tensor().dims()[0]; }
  int64_t n() const { return tensor().dims()[1]; }
  int64_t k() const { return tensor().dims()[2]; }

  Value* data;
  Value* scales;
};

}  // namespace npuc::openvino
