#include "calibrate/solve/hessian.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/bytes.h"
#include "support/parallel.h"
#include "support/statistics.h"

namespace npuc {
namespace {

constexpr int64_t kPanelRows = 192;

// A sequence's first token can have activations that are a thousand times the others'. The next
// norm divides them out again, so no token counts for more than this many typical ones.
constexpr float kMostWeight = 8;

}  // namespace

Matrix Tempered(View input) {
  std::vector<float> energies;
  for (int64_t row = 0; row < input.rows; ++row)
    energies.push_back(
        std::transform_reduce(input[row].begin(), input[row].end(), input[row].begin(), 0.F));
  const float most = kMostWeight * Median(energies);
  Matrix tempered(input.rows, input.columns);
  for (int64_t row = 0; row < input.rows; ++row) {
    const float factor = energies[row] > most && most > 0 ? std::sqrt(most / energies[row]) : 1;
    std::ranges::transform(input[row], tempered[row].begin(), [&](float x) { return x * factor; });
  }
  return tempered;
}

Status Hessian::Add(std::span<const View> inputs, int threads, float first_weight) {
  std::vector<Matrix> tempered(inputs.size(), Matrix(0, 0));
  ABSL_RETURN_IF_ERROR(ParallelFor(inputs.size(), threads, [&](size_t i) {
    tempered[i] = Tempered(inputs[i]);
    if (inputs[i].rows > 0) {
      for (float& x : tempered[i][0]) x *= std::sqrt(first_weight);
    }
    return OkStatus();
  }));
  for (const View& input : inputs) tokens_ += input.rows;
  const int64_t panels = CeilDiv(channels(), kPanelRows);
  return ParallelFor(panels, threads, [&](size_t index) {
    // The longest panels start first.
    const int64_t top = (panels - 1 - static_cast<int64_t>(index)) * kPanelRows;
    const int64_t rows = std::min(kPanelRows, channels() - top);
    const MutableView panel = lower_.view().Rows(top, rows);
    for (const Matrix& input : tempered) {
      const View own = input.view().Columns(top, rows);
      AddProduct(own, Form::kTransposed, input.view().Columns(0, top + rows),
                 panel.Columns(0, top + rows));
    }
    return OkStatus();
  });
}

}  // namespace npuc
