#include "api/device_trial.h"

#include "exec/predictor.h"
#include "ir/extract.h"
#include "passes/utils/experts.h"
#include "support/paths.h"
#include "support/version.h"
#include "validate/runs/check_device.h"
#include "validate/runs/check_logits.h"

namespace npuc {
namespace {

StatusOr<Replay> ReplayOnCpu(const Manifest& manifest, const DecoderArtifact& artifact,
                             const CompareOptions& options, DeviceLimits& limits) {
  ABSL_ASSIGN_OR_RETURN(Executable executable,
                        artifact.ToExecutable(LogitRows::kLast, options.threads));
  const Graph& graph = *executable.model.graph;
  limits.has_experts = HasExperts(graph);
  Replay replay{SeededTokens(options.prefill + options.decode, VocabularySize(graph), options.seed),
                static_cast<size_t>(options.prefill)};
  // With no source to measure the CPU's own error against, it is taken to be typical of 16 bits.
  replay.errors.assign(1 + options.decode, Fp16Tolerance(StatesOf(graph).size() / 2) / 2);
  ABSL_ASSIGN_OR_RETURN(Predictor predictor,
                        Predictor::Open(std::move(executable), manifest.options.max_seq_len));
  ABSL_ASSIGN_OR_RETURN(replay.logits, RunReplay(predictor, replay));
  return replay;
}

StatusOr<CheckResult> RunOnDevice(const VendorRuntime& runtime, const Replay& replay,
                                  const DeviceLimits& limits, const ValidateOptions& options,
                                  DeviceRun& run) {
  options.compare.Report("loading on the device", 0, 1);
  const auto start = std::chrono::steady_clock::now();
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<LanguageModel> model,
                        Within(runtime.load({options.compare.threads, replay.tokens}),
                               "the runtime does not load the bundle"));
  run.load_seconds = SecondsSince(start);
  options.compare.Report("running on the device", 0, 1);
  // An NPU sets its kernels up in the first prefill and decode step, which are therefore not timed.
  if (options.device == RunsOn::kNpu) ABSL_RETURN_IF_ERROR(RunReplay(*model, replay).status());
  ABSL_ASSIGN_OR_RETURN(const auto logits, RunReplay(*model, replay, &run));
  return CheckDeviceLogits(replay, logits, limits, run);
}

DeviceRun DescribeRun(const DeviceChoice& choice, const Hardware& hardware,
                      const Manifest& manifest, const ValidateOptions& options) {
  DeviceRun run{
      .device = std::string(kRunsOnNames[static_cast<size_t>(options.device)]),
      .where = choice.where,
      .facts = {{"npuc", std::string(Version())},
                {"system", Describe(hardware)},
                {"runtime", choice.runtime.software.ToString()},
                {"bundle",
                 StrCat("target ", manifest.target, manifest.strategy.empty() ? "" : ", strategy ",
                        manifest.strategy, ", ", manifest.options.max_seq_len, " tokens",
                        manifest.npuc_version.empty() ? "" : ", by npuc ", manifest.npuc_version)},
                {"against", options.against.empty() || manifest.encoder
                                ? "the bundle's own run on the CPU"
                                : PathText(options.against)}}};
  if (!choice.device.id.empty())
    run.facts.emplace_back("driver", StrCat(choice.device.driver, ", for ", choice.device.id));
  return run;
}

StatusOr<CheckResult> RunOnDevice(const VendorRuntime& runtime, const EncoderArtifact& artifact,
                                  const ValidateOptions& options, DeviceRun& run) {
  const Manifest& manifest = artifact.manifest();
  const int64_t width = manifest.encoder->width;
  const CompareOptions& compare = options.compare;
  ABSL_ASSIGN_OR_RETURN(
      const auto sequences,
      TrialSequences(*artifact.model().graph, manifest.options.max_seq_len, compare));
  ABSL_ASSIGN_OR_RETURN(const LoadedEncoder on_cpu,
                        LoadEncoderOnCpu(Clone(artifact.model()), compare.threads));
  ABSL_ASSIGN_OR_RETURN(const std::vector<float> expected,
                        RunEncoder(on_cpu, sequences, width, compare.threads));
  compare.Report("loading on the device", 0, 1);
  auto start = std::chrono::steady_clock::now();
  ABSL_ASSIGN_OR_RETURN(
      const LoadedEncoder encoder,
      Within(runtime.load_encoder({compare.threads}), "the runtime does not load the bundle"));
  run.load_seconds = SecondsSince(start);
  compare.Report("running on the device", 0, 1);
  if (options.device == RunsOn::kNpu)
    ABSL_RETURN_IF_ERROR(RunEncoder(encoder, sequences, width, 1).status());
  start = std::chrono::steady_clock::now();
  ABSL_ASSIGN_OR_RETURN(const std::vector<float> actual, RunEncoder(encoder, sequences, width, 1));
  run.texts_per_second = static_cast<double>(sequences.size()) / SecondsSince(start);
  EncoderErrors errors = ErrorsOf(expected, actual, *manifest.encoder);
  // A cosine of 0.999.
  constexpr double kLargestDeviceError = 0.045;
  errors.tolerance = compare.max_error.value_or(kLargestDeviceError);
  return CheckResults("device", errors);
}

}  // namespace

Status TryOnDevice(const DeviceChoice& choice, const Hardware& hardware,
                   const EncoderArtifact& artifact, const ValidateOptions& options,
                   Validation& validation) {
  DeviceRun& run =
      validation.device.emplace(DescribeRun(choice, hardware, artifact.manifest(), options));
  const StatusOr<CheckResult> check = RunOnDevice(choice.runtime, artifact, options, run);
  if (!check.ok()) return validation.RecordUnfinished("device", check.status());
  validation.checks.push_back(*check);
  return OkStatus();
}

Status TryOnDevice(const DeviceChoice& choice, const Hardware& hardware, const Manifest& manifest,
                   const DecoderArtifact& artifact, const ValidateOptions& options,
                   Validation& validation) {
  DeviceLimits limits{.is_reference = choice.runtime.is_reference,
                      .max_error = options.compare.max_error};
  StatusOr<Replay> replay = CheckFailed("there are no logits of the source to compare it with");
  if (options.against.empty()) {
    replay = ReplayOnCpu(manifest, artifact, options.compare, limits);
  } else if (validation.replay) {
    replay = *validation.replay;
    limits.has_experts = validation.logits->is_median;
    // The errors of a wrong bundle must not widen its limits.
    if (validation.logits->relative_l2 > validation.logits->tolerance)
      std::ranges::fill(replay->errors, 0);
  }
  if (!replay.ok())
    return validation.RecordUnfinished("device", Within(replay.status(), "the device did not run"));
  DeviceRun& run = validation.device.emplace(DescribeRun(choice, hardware, manifest, options));
  const StatusOr<CheckResult> check = RunOnDevice(choice.runtime, *replay, limits, options, run);
  if (!check.ok()) return validation.RecordUnfinished("device", check.status());
  validation.checks.push_back(*check);
  return OkStatus();
}

}  // namespace npuc
