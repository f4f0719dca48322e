#include "validate/comparison.h"

#include <absl/strings/str_format.h>

#include "exec/accuracy.h"
#include "ir/extract.h"
#include "ir/gelu_experts.h"
#include "passes/lower/expose_positions.h"
#include "passes/utils/experts.h"
#include "validate/decoder_graph.h"
#include "validate/runs/loss_attribution.h"

namespace npuc {
namespace {

// A copy of the source with the bundle's rotary tables, if LongRoPE makes them differ.
std::optional<Model> WithPinnedRope(const Source& source, const Manifest::Options& built) {
  const int64_t length = std::min(built.max_seq_len, source.context_length.value_or(INT32_MAX));
  if (!built.changes.pins_rope || length <= 0 ||
      PositionsBeforeSwitch(source.model(), length) == length)
    return std::nullopt;
  Model pinned = Clone(source.model());
  return PinRotaryTables(pinned, length).ok() ? std::optional(std::move(pinned)) : std::nullopt;
}

// A program's own pass may move values between constants and still keep the model's function.
void LeaveConstantsToTheRun(Validation& validation) {
  const auto constants = std::ranges::find(validation.checks, "constants", &CheckResult::name);
  if (constants == validation.checks.end() || constants->failures.empty()) return;
  validation.notes.push_back(StrCat("a program's own pass ran, so only the run judges this: ",
                                    ToString(constants->failures[0])));
  validation.checks.erase(constants);
}

// The source's run in fp32. If ONNX Runtime refuses the source, gives nothing and adds a note.
StatusOr<std::optional<Trace>> RunSource(const Trial& trial, Validation& validation) {
  StatusOr<Trace> trace = trial.Run(CopyInFp32(trial.source), "running the source");
  if (!absl::IsInvalidArgument(trace.status())) return trace;
  validation.notes.push_back(SourceNotRun(trace.status().message()));
  return std::nullopt;
}

// Separates the error of changing the weights from every other error. Adds the check "prepare",
// that the `exact` decoder graph gives the source's logits, and the change's own check, that each
// matrix is near its original. The effect on the logits is measured and, if severe, traced
// to a matrix, but fails no check. Returns the changed graph's run.
StatusOr<Trace> CheckChangedWeights(const Model& exact, const Model& changed,
                                    const WeightChange& change, const Trial& trial,
                                    Validation& validation, const Runner& run_changed) {
  const std::vector<std::string> names = ResultNames(*trial.source.graph);
  MatrixCheck matrices(exact, changed, change);
  LossAttribution search(exact, changed, change, trial);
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
    ABSL_ASSIGN_OR_RETURN(validation.severe_loss, search.Finish(unquantized, loss.kl_divergence));
  }
  validation.checks.push_back(std::move(check));
  return lossy;
}

StatusOr<Reference> RunReference(const ExactGraph& exact, const Restored& restored,
                                 const Runner& watched, const Trial& trial,
                                 Validation& validation) {
  Reference reference{restored.model};
  if (restored.change) {
    ABSL_ASSIGN_OR_RETURN(reference.decoder_results,
                          CheckChangedWeights(CopyInFp32(exact.model), restored.model,
                                              *restored.change, trial, validation, watched));

    return reference;
  }
  // The source's own run also checks the prepare passes.

  if (exact.is_rewritten) {
    ABSL_ASSIGN_OR_RETURN(reference.source_results, RunSource(trial, validation));
  }
  if (watched || !reference.source_results) {
    const RunOptions options = trial.options.ForRun("running the reference");
    ABSL_ASSIGN_OR_RETURN(reference.decoder_results,
                          Within(watched ? watched(restored.model, options)
                                         : Run(restored.model, trial.prompt, options),
                                 "cannot run the source"));
  }

  return reference;
}

Status RunTrial(Comparison& comparison, const Manifest& manifest, const Trial& trial,
                Validation& validation) {
  ABSL_ASSIGN_OR_RETURN(const ExactGraph exact, ExactDecoderGraph(trial.source, manifest));
  ABSL_ASSIGN_OR_RETURN(const std::optional<Restored> restored,
                        comparison.Restore(exact.model, trial.options, validation));
  if (manifest.options.changes.has_own_passes) LeaveConstantsToTheRun(validation);
  if (!restored) return OkStatus();
  ABSL_ASSIGN_OR_RETURN(
      Reference reference,
      RunReference(exact, *restored, comparison.ReferenceRunner(trial), trial, validation));

  const StatusOr<std::optional<BundleRun>> result =
      comparison.RunBundle(reference, trial, validation);
  if (!result.ok())
    return validation.RecordUnfinished("logits",
                                       Within(result.status(), "the bundle does not run"));
  if (!*result) return OkStatus();
  const BundleRun& run = **result;
  validation.replay = ReplayOf(trial.prompt, reference.expected(), run.actual);
  validation.checks.push_back(CheckLogits(reference.expected(), run.actual, run.names,
                                          validation.logits.emplace(run.limit)));
  return comparison.Conclude(reference, run, trial, validation);
}

}  // namespace

Status Compare(Comparison& comparison, const Manifest& manifest, const Source& source,
               const CompareOptions& options, Validation& validation) {
  ABSL_ASSIGN_OR_RETURN(const Prompt prompt,
                        comparison.PromptFor(source, manifest, options, validation));
  std::optional<Model> adapted = WithPinnedRope(source, manifest.options);
  if (adapted) {
    validation.notes.emplace_back(
        "the source runs with LongRoPE's long factors at every position, as the bundle does");
  }
  if (manifest.options.changes.experts == ExpertForm::kQuickGelu) {
    if (!adapted) adapted = Clone(source.model());
    ApproximateGeluExperts(*adapted->graph);
    validation.notes.emplace_back(
        "the source's experts gate with x * sigmoid(1.702 x) in place of Gelu, as the bundle's do");
  }
  const Status status = RunTrial(
      comparison, manifest, {adapted ? *adapted : source.model(), prompt, options}, validation);
  AddLayersToFailures(manifest, validation);
  return status;
}

void RejudgeLogits(const Trace& expected, const Trace& actual, const BundleRun& run,
                   std::string_view cause, std::string_view remedy, Validation& validation) {
  LogitErrors errors = run.limit;
  CheckResult check = CheckLogits(expected, actual, run.names, errors);
  if (!check.failures.empty()) return;
  validation.notes.push_back(absl::StrFormat("%s moves the logits by %.2g on these tokens, so %s",
                                             cause, validation.logits->relative_l2, remedy));
  validation.logits = errors;
  validation.checks.back() = std::move(check);
}

std::string SourceNotRun(std::string_view reason) {
  return StrCat(
      "the front end was not checked: stock ONNX Runtime cannot run the source, so the "
      "reference is its decoder graph in fp32. ",
      reason);
}

void AddLayersToFailures(const Manifest& manifest, Validation& validation) {
  std::map<std::string_view, const Manifest::FusedNode*> listed;
  for (const Manifest::FusedNode& node : manifest.nodes) listed[node.name] = &node;
  for (CheckResult& check : validation.checks) {
    for (Failure& failure : check.failures) {
      const auto found = listed.find(failure.node);
      if (found == listed.end()) continue;
      failure.layer = found->second->layer;
      failure.pass = found->second->pass;
    }
  }
}

}  // namespace npuc
