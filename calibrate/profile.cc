#include "calibrate/profile.h"

#include <algorithm>
#include <cmath>

#include "calibrate/forward/program.h"
#include "calibrate/solve/hessian.h"
#include "calibrate/text/own_text.h"
#include "exec/generation.h"
#include "passes/utils/matrices.h"

namespace npuc {
namespace {

// More tokens gain next to nothing.
constexpr int64_t kTokens = 64;

struct Wanted {
  std::set<std::string> mean_squares;
  std::set<std::string> peaks;
};

Wanted FindWanted(const Graph& graph) {
  Wanted wanted;
  for (const Node* node : graph.nodes()) {
    if (MatrixOf(*node) || As<op::MoE>(node)) wanted.mean_squares.insert(node->input(0)->name());
    for (const Value* input : NormalizedInputs(*node)) wanted.peaks.insert(input->name());
  }
  return wanted;
}

std::vector<float> MeanSquares(View rows) {
  const Matrix tempered = Tempered(rows);
  std::vector<float> means(rows.columns);
  for (int64_t row = 0; row < rows.rows; ++row) {
    std::ranges::transform(tempered[row], means, means.begin(), [&](float x, float sum) {
      return sum + x * x / static_cast<float>(rows.rows);
    });
  }
  return means;
}

// NaN counts as infinite.
float PeakOf(View rows) {
  uint32_t bits = 0;
  for (const float x : std::span(rows.data, rows.rows * rows.columns))
    bits = std::max(bits, std::bit_cast<uint32_t>(std::abs(x)));
  return std::bit_cast<float>(std::min(bits, std::bit_cast<uint32_t>(HUGE_VALF)));
}

Status Observe(const std::string& name, const Array& array, Wanted& wanted,
               ActivationProfile& profile) {
  const bool wants_means = wanted.mean_squares.erase(name) > 0;
  const bool wants_peak = wanted.peaks.erase(name) > 0;
  if ((!wants_means && !wants_peak) || array.dtype != DType::kFloat32) return OkStatus();
  // The square of a larger value, summed over a row, would not be finite.
  constexpr float kLargest = 1e15F;
  const float peak = PeakOf(RowsOf(array));
  if (peak > kLargest) return BadInput("'", name, "' reaches ", peak);
  if (wants_peak) profile.peaks[name] = peak;
  if (wants_means) profile.mean_squares[name] = MeanSquares(RowsOf(array));
  return OkStatus();
}

// Stops before the head, whose result nobody wants.
Status Run(const Model& model, std::vector<int64_t> tokens, int threads,
           ActivationProfile& profile) {
  Wanted wanted = FindWanted(*model.graph);
  std::vector<std::string> names(wanted.peaks.begin(), wanted.peaks.end());
  names.insert(names.end(), wanted.mean_squares.begin(), wanted.mean_squares.end());
  Program program(model, std::ssize(tokens), names, threads);
  ABSL_ASSIGN_OR_RETURN(Arrays frame, program.FirstFrame(std::move(tokens)));
  for (size_t step = 0; step < program.size() && !wanted.mean_squares.empty(); ++step) {
    ABSL_RETURN_IF_ERROR(program.Run(step, {&frame, 1}));
    program.Close(step);
    for (const Value* output : program.segment(step).outputs) {
      const auto array = frame.find(output->name());
      if (array == frame.end()) continue;
      ABSL_RETURN_IF_ERROR(Observe(array->first, array->second, wanted, profile));
      if (!program.IsReadFrom(step + 1, array->first)) frame.erase(array);
    }
  }
  return OkStatus();
}

}  // namespace

Profiler MakeProfiler(const Source& source, int64_t context, int threads) {
  return [&source, context, threads](const Model& model) -> StatusOr<ActivationProfile> {
    const int64_t count = std::min({kTokens, context, source.rotary_rows});
    ABSL_ASSIGN_OR_RETURN(OpeningTokens opening, OpeningTokensFor(source, *model.graph, count));
    ActivationProfile profile{std::ssize(opening.tokens), opening.is_seeded};
    ABSL_RETURN_IF_ERROR(Run(model, std::move(opening.tokens), threads, profile));
    return profile;
  };
}

}  // namespace npuc
