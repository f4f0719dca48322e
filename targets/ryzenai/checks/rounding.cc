#include "targets/ryzenai/checks/rounding.h"

#include <algorithm>
#include <cmath>

#include "ir/ops.h"
#include "weights/views/cast.h"

namespace npuc::ryzenai {
namespace {

// The largest error of rounding a number of about this size.
double HalfUlp(double size, DType precision) {
  constexpr double kSmallestFp16 = 0x1p-24;
  int exponent = 0;
  std::frexp(size, &exponent);
  const double relative = std::ldexp(1.0, exponent - (precision == DType::kBfloat16 ? 9 : 12));
  return (size == 0 ? 0 : relative) + kSmallestFp16 / 2;
}

}  // namespace

Array Passage::Send(const Array& values) const {
  Array bits = values.RoundedTo(stored);
  if (IsActivationType(declared)) bits.dtype = declared;
  return bits;
}

Array Passage::Receive(Array bits) const {
  if (IsActivationType(declared)) bits.dtype = stored;
  return bits;
}

void RoundConstants(Graph& graph, DType weight_dtype) {
  for (Node* node : graph.nodes()) {
    const bool has_weights = MatMulWeightCount(*node) > 0 || node->Is(op::Add::kInfo.name);
    // Apart from matmuls, a fusion's operators that round are norms or of com.microsoft. The
    // remaining nodes hold only constant factors.
    if (!has_weights && node->domain != kMicrosoft && !As<op::RmsNorm>(node)) continue;
    for (int slot = 0; slot < std::ssize(node->inputs()); ++slot) {
      const auto data = node->input(slot) ? node->input(slot)->constant() : std::nullopt;
      if (!data || data->dtype() != DType::kFloat32) continue;
      const Tensor narrow = CastFinite(*data, has_weights ? weight_dtype : DType::kFloat16);
      node->SetInput(slot, graph.AddConstant(graph.UniqueValueName(node->input(slot)->name()),
                                             CastFinite(narrow, DType::kFloat32)));
    }
  }
  graph.RemoveUnusedConstants();
}

double ErrorBeyondRounding(const Array& expected_array, const Array& actual_array,
                           DType precision) {
  const std::vector<float> all_expected = expected_array.Floats();
  const std::vector<float> actual = actual_array.Floats();
  const size_t width = expected_array.width();
  const bool is_pruned = actual.size() == width && all_expected.size() >= width;
  if (actual_array.width() != width || (actual.size() != all_expected.size() && !is_pruned)) {
    return HUGE_VAL;
  }
  const std::span<const float> expected = std::span(all_expected).last(actual.size());
  double worst = 0;
  for (size_t start = 0; start < actual.size(); start += width) {
    double excess = 0;
    double size = 0;
    for (size_t i = start; i < start + width; ++i) {
      const double error = std::abs(double{actual[i]} - expected[i]);
      if (!std::isfinite(error)) return HUGE_VAL;
      if (error > 0) excess += std::pow(std::max(error - HalfUlp(expected[i], precision), 0.0), 2);
      size += std::pow(double{expected[i]}, 2);
    }
    if (excess > 0) worst = std::max(worst, std::sqrt(excess / size));
  }
  return worst;
}

}  // namespace npuc::ryzenai
