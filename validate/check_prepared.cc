#include "validate/check_prepared.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "exec/accuracy.h"
#include "validate/check_logits.h"
#include "validate/ruin.h"

namespace npuc {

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
                                    Validation& validation, const Runner& run_changed) {
  if (const auto& see = trial.options.see_changed_weights)
    ABSL_RETURN_IF_ERROR(see(exact, changed, change));
  const std::vector<std::string> names = ResultNames(*trial.source.graph);
  MatrixCheck matrices(exact, changed, change);
  RuinSearch search(exact, changed, change, trial);
  RunOptions options = trial.options.ForRun("running the decoder graph");
  options.probes = matrices.ExactProbes();
  options.observers = search.observers();
  ABSL_ASSIGN_OR_RETURN(const Trace unquantized,
                        Within(Run(exact, trial.prompt, options), "cannot run the source"));
  ABSL_ASSIGN_OR_RETURN(const std::optional<Trace> own, RunSource(trial, validation));
  if (own) {
    LogitErrors errors{.tolerance = Fp32Tolerance(*trial.source.graph)};
    validation.checks.emplace_back(CheckLogits(*own, unquantized, names, errors)).name = "prepare";
  }

  options = trial.options.ForRun("running the reference");
  options.probes = matrices.ChangedProbes();
  ABSL_ASSIGN_OR_RETURN(Trace lossy, run_changed ? run_changed(changed, options)
                                                 : Run(changed, trial.prompt, options));
  ABSL_ASSIGN_OR_RETURN(CheckResult check, matrices.Finish(trial.options.threads));
  LogitErrors& loss = validation.quantization.emplace(LogitErrors{.tolerance = HUGE_VAL});
  CheckLogits(unquantized, lossy, names, loss);
  absl::StrAppendFormat(&check.summary, "; it moves the logits by %.2g, KL divergence %.2g",
                        loss.relative_l2, loss.kl_divergence);
  if (check.failures.empty()) {
    ABSL_ASSIGN_OR_RETURN(validation.ruin, search.Finish(unquantized, loss.kl_divergence));
  }
  validation.checks.push_back(std::move(check));
  return lossy;
}

}  // namespace npuc
