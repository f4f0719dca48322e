#include "targets/coreml/passes/rotary_rows.h"

#include <algorithm>
#include <numeric>

#include "weights/cast.h"

namespace npuc::coreml {
namespace {

// If positions at this stride agree, all positions between them are taken to agree.
constexpr int64_t kStride = 64;
constexpr size_t kMostRuns = 8;

struct Run {
  int64_t first;
  RotaryChoice choice;
};

StatusOr<std::vector<Run>> FindRuns(int64_t positions,
                                    absl::FunctionRef<StatusOr<RotaryChoice>(int64_t)> choose) {
  std::vector<Run> runs;
  for (int64_t position = 0, known = -1; position < positions;) {
    ABSL_ASSIGN_OR_RETURN(const RotaryChoice choice, choose(position));
    const bool continues = !runs.empty() && runs.back().choice == choice;
    if (!continues && position > known + 1) {
      position = std::midpoint(known, position);
      continue;
    }
    if (!continues) runs.push_back({position, choice});
    if (runs.size() > kMostRuns) return BadInput("its position ids do not count the tokens");
    known = position;
    position = std::clamp(positions - 1, known + 1, known + kStride);
  }
  return runs;
}

StatusOr<Tensor> Joined(std::span<const Run> runs, size_t which, int64_t positions) {
  std::vector<Tensor> parts;
  for (size_t i = 0; i < runs.size(); ++i) {
    const int64_t count = (i + 1 < runs.size() ? runs[i + 1].first : positions) - runs[i].first;
    ABSL_ASSIGN_OR_RETURN(const Tensor rows, runs[i].choice.RowsFor(which, runs[i].first, count));
    if (i > 0 && rows.dims()[1] != parts[0].dims()[1])
      return BadInput("its rotary tables are no matrices of one width");
    parts.push_back(CastFinite(rows, DType::kFloat16));
  }
  return Tensor::Concat({positions, parts[0].dims()[1]}, parts);
}

}  // namespace

StatusOr<RotaryRows> RotaryRows::Of(const Stepper& stepper, const RotaryOperands& operands,
                                    int64_t positions) {
  const auto choose = [&](int64_t position) { return stepper.ChoiceAt(operands, position); };
  ABSL_ASSIGN_OR_RETURN(const std::vector<Run> runs, FindRuns(positions, choose));
  ABSL_ASSIGN_OR_RETURN(Tensor cos_rows, Joined(runs, 0, positions));
  ABSL_ASSIGN_OR_RETURN(Tensor sin_rows, Joined(runs, 1, positions));
  return RotaryRows{std::move(cos_rows), std::move(sin_rows), runs.size() > 1 ? runs[1].first : 0};
}

}  // namespace npuc::coreml
