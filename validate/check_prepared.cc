#include "validate/check_prepared.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "exec/accuracy.h"
#include "ir/extract.h"
#include "ir/ops.h"
#include "support/text.h"
#include "validate/check_logits.h"
#include "validate/decoder_graph.h"

namespace npuc {
namespace {

StatusOr<std::vector<float>> Apply(const Model& model, Value* x, Value* y, const Array& input,
                                   int threads) {
  ABSL_ASSIGN_OR_RETURN(
      Trace trace, RunSteps(Extract(model, {&x, 1}, {&y, 1}), {.feeds = {{{x->name(), input}}}},
                            {.setup = {.threads = threads}}));
  return trace[0][y->name()].Floats();
}

Array RandomInput(const Type& type, int64_t width) {
  constexpr int64_t kRows = 4;
  Tensor::Dims dims(std::max(type.rank() < 0 ? 3 : type.rank(), 1));
  int64_t count = 1;
  for (int axis = 0; axis < std::ssize(dims); ++axis) {
    dims[axis] = axis + 1 == std::ssize(dims) ? width
                 : type.dim(axis).is_static() ? type.dim(axis).size()
                 : axis == 1                  ? kRows
                                              : 1;
    count *= dims[axis];
  }
  std::mt19937_64 random(count);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() % 255) / 127 - 1;
  return Array::OfFloats(DType::kFloat32, dims, values);
}

StatusOr<CheckResult> CheckMatrices(const Model& exact, const Model& changed,
                                    const WeightChange& change, const CompareOptions& options) {
  CheckResult result{change.check};
  const std::map<std::string, Value*> before = ValuesByName(*exact.graph);
  const std::map<std::string, Value*> after = ValuesByName(*changed.graph);
  int count = 0;
  double worst = 0;
  for (const auto& [x, y, k, place] : change.matrices) {
    if (!before.contains(x) || !before.contains(y)) continue;
    const Array input = RandomInput(after.at(x)->type, k);
    ABSL_ASSIGN_OR_RETURN(const auto actual,
                          Apply(changed, after.at(x), after.at(y), input, options.threads));
    ABSL_ASSIGN_OR_RETURN(const auto expected,
                          Apply(exact, before.at(x), before.at(y), input, options.threads));
    const double error = actual.size() == expected.size() ? RelativeL2(expected, actual) : HUGE_VAL;
    if (!(error <= change.largest_error)) {
      result.failures.emplace_back(place).message =
          absl::StrFormat("its product is off by %.2g, more than %s", error, change.cause);
    }
    worst = std::max(worst, error);
    options.Report("multiplying by each matrix", ++count, change.matrices.size());
  }
  result.summary = absl::StrFormat("%s, off by at most %.2g (limit %g)", Plural(count, "matmul"),
                                   worst, change.largest_error);
  return result;
}

}  // namespace

// Both graphs run in fp32. They differ only in the order of sums, and in the rounding of constants
// that the passes store in the source's own type.
double Fp32Tolerance(const Graph& source) {
  const auto is_narrow = [](const Value* value) {
    return value->type.dtype == DType::kFloat16 || value->type.dtype == DType::kBfloat16;
  };
  const double caches = static_cast<double>(std::ranges::count(
      source.inputs(), 4, [](const Value* input) { return input->type.rank(); }));
  return (std::ranges::any_of(source.initializers(), is_narrow) ? 5e-3 : 1e-4) *
         std::sqrt(std::max(caches / 4, 1.0));
}

StatusOr<std::optional<Trace>> RunSource(const Trial& trial, Validation& validation) {
  StatusOr<Trace> trace = trial.Run(CopyInFp32(trial.source), "running the source");
  if (!absl::IsInvalidArgument(trace.status())) return trace;
  validation.notes.push_back(SourceNotRun(trace.status().message()));
  return std::nullopt;
}

std::string SourceNotRun(std::string_view reason) {
  return StrCat(
      "the front end was not checked: stock ONNX Runtime cannot run the source, so the "
      "reference is its decoder graph in fp32. ",
      reason);
}

StatusOr<Trace> CheckChangedWeights(const Model& exact, const Model& changed,
                                    const WeightChange& change, const Trial& trial,
                                    Validation& validation) {
  const std::vector<std::string> names = ResultNames(*trial.source.graph);
  ABSL_ASSIGN_OR_RETURN(
      const Trace unquantized,
      Within(trial.Run(exact, "running the decoder graph"), "cannot run the source"));
  ABSL_ASSIGN_OR_RETURN(const std::optional<Trace> own, RunSource(trial, validation));
  if (own) {
    LogitErrors errors{.tolerance = Fp32Tolerance(*trial.source.graph)};
    validation.checks.emplace_back(CheckLogits(*own, unquantized, names, errors)).name = "prepare";
  }

  ABSL_ASSIGN_OR_RETURN(CheckResult check, CheckMatrices(exact, changed, change, trial.options));
  ABSL_ASSIGN_OR_RETURN(Trace lossy, trial.Run(changed, "running the rounded source"));
  LogitErrors& loss = validation.quantization.emplace(LogitErrors{.tolerance = HUGE_VAL});
  CheckLogits(unquantized, lossy, names, loss);
  absl::StrAppendFormat(&check.summary, "; it moves the logits by %.2g, KL divergence %.2g",
                        loss.relative_l2, loss.kl_divergence);
  validation.checks.push_back(std::move(check));
  return lossy;
}

}  // namespace npuc
