#include "validate/layer_comparison.h"

#include "exec/accuracy.h"
#include "exec/logits.h"
#include "passes/lower/scope.h"
#include "validate/runs/check_range.h"
#include "weights/views/cast.h"

namespace npuc {
namespace {

std::vector<RealRows> RowsOf(const Prompt& prompt) {
  std::vector<RealRows> rows(1 + prompt.tokens.size() - prompt.prefill, {0, 1, 1});
  rows[0].count = rows[0].total = static_cast<int64_t>(prompt.prefill);
  return rows;
}

// The logits cut into the steps of `expected`, with as many of each step's last rows as that has.
Trace InStepsOf(const Trace& expected, const std::string& name, std::span<const RealRows> rows,
                const Array& logits) {
  const size_t row_bytes = logits.width() * sizeof(float);
  Trace trace;
  size_t end = 0;
  for (size_t step = 0; step < expected.size(); ++step) {
    end += rows[step].count * row_bytes;
    const size_t size =
        std::min<uint64_t>(expected[step].at(name).bytes.size(), rows[step].count * row_bytes);
    Arrays& arrays = trace.emplace_back();
    arrays[name] = {DType::kFloat32,
                    {1, static_cast<int64_t>(size / row_bytes), logits.dims[1]},
                    logits.bytes.substr(end - size, size)};
  }
  return trace;
}

// A copy in fp32 whose float matrices have passed through fp16.
Model WithFp16Matrices(const Model& model) {
  Model copy = CopyInFp32(model);
  for (Value* constant : std::vector(copy.graph->initializers())) {
    const Tensor data = *constant->initializer();
    if (data.dtype() != DType::kFloat32 || data.dims().size() != 2) continue;
    copy.graph->SetDefault(*constant,
                           CastFinite(CastFinite(data, DType::kFloat16), DType::kFloat32));
  }
  return copy;
}

}  // namespace

LayerComparison::LayerComparison(const Model& bundle, const CallingConvention& convention,
                                 const Manifest& manifest)
    : bundle_(bundle),
      convention_(convention),
      manifest_(manifest),
      in_fp32_(CopyInFp32(bundle)),
      layers_(*in_fp32_.graph) {}

StatusOr<std::optional<Restored>> LayerComparison::Restore(const Model& exact,
                                                           const CompareOptions& options,
                                                           Validation& validation) {
  StoredWeights weights = ReadStockWeights(*bundle_.graph, *exact.graph);
  CheckOwnConstants(*exact.graph, weights.failures);
  return RestoreWeights(bundle_, weights, exact, manifest_, options, validation);
}

Runner LayerComparison::ReferenceRunner(const Trial& trial) {
  rows_ = RowsOf(trial.prompt);
  return [this, &trial](const Model& decoder, RunOptions options) {
    const std::vector<Observer> observers = layers_.WatchReference(*decoder.graph, rows_);
    options.observers = observers;
    return Run(decoder, trial.prompt, options);
  };
}

StatusOr<std::optional<BundleRun>> LayerComparison::RunBundle(Reference& reference,
                                                              const Trial& trial,
                                                              Validation& validation) {
  ABSL_ASSIGN_OR_RETURN(const Value* wanted, FindLogits(*reference.decoder.graph));
  ABSL_ASSIGN_OR_RETURN(const Schedule schedule,
                        convention_.ScheduleFor(*in_fp32_.graph, trial.prompt));
  std::vector<const Node*> narrow;
  for (const Node* node : in_fp32_.graph->nodes()) {
    if (IsInFp16(*node)) narrow.push_back(node);
  }
  RangeCheck range(narrow);
  std::vector<Observer> observers = layers_.WatchBundle(schedule.rows);
  std::ranges::move(range.Watch(), std::back_inserter(observers));
  RunOptions options = trial.options.ForBundle();
  options.observers = observers;
  options.keeps_states = false;
  ABSL_ASSIGN_OR_RETURN(Trace trace, RunSteps(in_fp32_, schedule.steps, options));
  ABSL_ASSIGN_OR_RETURN(const Array logits, RealLogits(std::move(trace), schedule.rows));

  const double tolerance = trial.options.max_error.value_or(
      std::max(Fp32Tolerance(*trial.source.graph), RoundingTolerance()));
  BundleRun run{InStepsOf(reference.expected(), wanted->name(), rows_, logits),
                {wanted->name()},
                {.tolerance = tolerance}};
  CheckResult layers = layers_.Finish(tolerance);
  if (!layers.failures.empty() && IsRightWithNoPadding(reference, run, trial))
    layers.failures[0].message += ", but only in a padded prompt: the padding mask has no effect";
  validation.checks.push_back(std::move(layers));
  validation.checks.push_back(range.Finish());
  return run;
}

bool LayerComparison::IsRightWithNoPadding(Reference& reference, const BundleRun& padded,
                                           const Trial& trial) const {
  // The base class's schedule has the target's inputs, and pads nothing.
  const StatusOr<Schedule> schedule =
      convention_.CallingConvention::ScheduleFor(*in_fp32_.graph, trial.prompt);
  if (!schedule.ok()) return false;
  StatusOr<Trace> trace = RunSteps(in_fp32_, schedule->steps, trial.options.ForBundle());
  if (!trace.ok()) return false;
  const StatusOr<Array> logits = RealLogits(*std::move(trace), schedule->rows);
  LogitErrors errors = padded.limit;
  const Trace& expected = reference.expected();
  return logits.ok() && CheckLogits(expected, InStepsOf(expected, padded.names[0], rows_, *logits),
                                    padded.names, errors)
                            .failures.empty();
}

// If a head's rows share a large part, rounding them moves the logits far more than usual. So
// a failure is judged again, against a reference with the same rounding.
Status LayerComparison::Conclude(Reference& reference, const BundleRun& run, const Trial& trial,
                                 Validation& validation) {
  if (RoundingTolerance() == 0 || trial.options.max_error ||
      validation.logits->relative_l2 <= run.limit.tolerance)
    return OkStatus();
  ABSL_ASSIGN_OR_RETURN(const Trace expected,
                        trial.Run(WithFp16Matrices(reference.expected_model(trial)),
                                  "running the source with fp16 matrices"));
  RejudgeLogits(expected, run.actual, run, "rounding the matrices to fp16",
                "the source's matrices were rounded alike", validation);
  return OkStatus();
}

}  // namespace npuc
