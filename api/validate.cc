#include "api/validate.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <random>

#include "frontends/source.h"
#include "runtime/validate/check_logits.h"
#include "runtime/validate/check_operators.h"
#include "runtime/validate/static_checks.h"
#include "support/json.h"

namespace npuc {
namespace {

constexpr double kSensitivityMargin = 2;

// Turns the error of a check that could not finish into its failure.
Status Record(const Status& status, std::string name, Validation& validation) {
  if (absl::IsUnavailable(status)) return status;
  validation.checks.push_back({std::move(name), "", {{std::string(status.message())}}});
  return OkStatus();
}

StatusOr<Prompt> MakePrompt(const ValidateOptions& options, const Source& source) {
  const int64_t vocabulary = VocabularySize(*source.model.graph);
  Prompt prompt{.tokens = options.tokens, .seed = options.seed};
  if (prompt.tokens.empty()) {
    std::mt19937_64 random(options.seed);
    prompt.tokens.resize(options.prefill + options.decode);
    for (int64_t& token : prompt.tokens)
      token = static_cast<int64_t>(random() % std::max<int64_t>(vocabulary, 2));
  }
  // A prompt of one token would take the GPU's path, and leave the packed weights unchecked.
  if (std::ssize(prompt.tokens) < options.decode + 2) {
    return BadInput("give at least ", options.decode + 2, " tokens: 2 for the prompt, and ",
                    options.decode, " to decode; or lower --decode");
  }
  if (std::ssize(prompt.tokens) > source.context_length.value_or(INT64_MAX)) {
    return BadInput(prompt.tokens.size(), " tokens are beyond the model's context of ",
                    *source.context_length);
  }
  for (const int64_t token : prompt.tokens) {
    if (token < 0 || (vocabulary > 0 && token >= vocabulary)) {
      return BadInput("the token ", token, " is not in the model's vocabulary of ", vocabulary);
    }
  }
  prompt.prefill = prompt.tokens.size() - options.decode;
  return prompt;
}

StatusOr<Trace> RunBundle(const Bundle& bundle, const Prompt& prompt, int threads) {
  const Manifest::Options& names = bundle.manifest.options;
  const SessionSetup setup{threads, bundle.folder / names.header_file()};
  NPUC_ASSIGN(const Session session, Session::Open(bundle.folder / names.model_file(), setup));
  return Generate(session, *bundle.model.graph, prompt);
}

struct Comparison {
  const Manifest& manifest;
  const Model& source;
  const Prompt& prompt;
  const ValidateOptions& options;
};

void JudgeLogits(const Reference& reference, const Trace& trace, const Comparison& comparison,
                 Validation& validation) {
  const auto& [manifest, source, prompt, options] = comparison;
  const std::vector<std::string> names = ResultNames(*source.graph);
  const auto is_moe = [](const Node* node) { return node->op_type.ends_with("MoE"); };
  LogitErrors limit{
      .is_median = std::ranges::any_of(source.graph->nodes(), is_moe),
      .tolerance = options.max_error.value_or(DefaultLogitTolerance(manifest.nodes.size()))};
  LogitErrors& errors = validation.logits.emplace(limit);
  CheckResult& check =
      validation.checks.emplace_back(CheckLogits(reference.results, trace, names, errors));
  if (errors.relative_l2 <= limit.tolerance || options.max_error) return;

  // A trained model can amplify rounding far more than usual. Measure whether this one does.
  StatusOr<Trace> rounded = RunRounded(reference, manifest, prompt, options.threads);
  if (!rounded.ok()) return;
  const double inherent =
      ErrorAtSamePositions(reference.results, *std::move(rounded), trace, names, limit.is_median);
  if (kSensitivityMargin * inherent <= limit.tolerance) return;
  limit.tolerance = kSensitivityMargin * inherent;
  check = CheckLogits(reference.results, trace, names, errors = limit);
  validation.notes.push_back(
      absl::StrFormat("rounding the source itself to bf16 moves its logits by %.2g on these "
                      "tokens, so the limit is %g times that",
                      inherent, kSensitivityMargin));
}

Status CompareWithSource(const Bundle& bundle, const Source& source, const ValidateOptions& options,
                         Validation& validation) {
  uint64_t done = 0;
  const auto step = [&] {
    if (options.progress) options.progress(done++, bundle.manifest.nodes.size() + 2);
  };
  NPUC_ASSIGN(const Prompt prompt, MakePrompt(options, source));
  step();
  const StatusOr<Reference> reference =
      RunReference(source.model, bundle.manifest, prompt, options.threads);
  if (absl::IsFailedPrecondition(reference.status()))
    return Record(reference.status(), "source", validation);
  NPUC_TRY(reference.status());
  if (!reference->fallback_reason.empty()) {
    validation.notes.push_back(
        StrCat("the front end was not checked: stock ONNX Runtime cannot run the source, so the "
               "reference is its "
               "decoder graph in fp32. ",
               reference->fallback_reason));
  }
  step();
  NPUC_ASSIGN(validation.checks.emplace_back(),
              CheckOperators(bundle, *reference, options.threads, step));

  const StatusOr<Trace> trace = RunBundle(bundle, prompt, options.threads);
  step();
  if (!trace.ok())
    return Record(Within(trace.status(), "the bundle does not run"), "logits", validation);
  JudgeLogits(*reference, *trace, {bundle.manifest, source.model, prompt, options}, validation);
  return OkStatus();
}

Status RunChecks(const ValidateOptions& options, const Source* source, const TxnLibrary* library,
                 Validation& validation) {
  const fs::path path = options.bundle / kManifestFile;
  NPUC_ASSIGN(const std::string text, Within(ReadFile(path, kLargestJsonFile),
                                             options.bundle.string(), " is not a bundle"));
  const bool is_intact = IsIntactManifest(text);
  StatusOr<Manifest> manifest = Within(ParseManifest(text), path.string());
  if (!manifest.ok())
    return is_intact ? manifest.status() : Record(manifest.status(), "files", validation);
  NPUC_ASSIGN(validation.checks.emplace_back(),
              CheckFiles(options.bundle, *manifest, is_intact, options.threads));

  const StatusOr<Bundle> bundle = Bundle::Load(options.bundle, *std::move(manifest));
  if (!bundle.ok()) return Record(bundle.status(), "contract", validation);
  bool can_run = true;
  for (const auto check : kStructureChecks) {
    can_run &= validation.checks.emplace_back(check(*bundle)).failures.empty();
  }
  if (can_run) validation.checks.push_back(CheckKernels(*bundle));
  if (can_run && library) validation.checks.push_back(CheckLibraryFit(*bundle, *library));
  if (!source) return OkStatus();
  if (can_run) return CompareWithSource(*bundle, *source, options, validation);
  validation.notes.emplace_back("the bundle was not run, since it is not well formed");
  return OkStatus();
}

}  // namespace

StatusOr<Validation> Validate(const ValidateOptions& options) {
  if (options.max_error && !(*options.max_error > 0))
    return BadInput("--max-error must be a positive number");
  std::optional<Source> source;
  if (!options.against.empty()) {
    NPUC_ASSIGN(source, OpenSource(options.against));
  }
  NPUC_ASSIGN(const TxnLibrary library, TxnLibrary::Open(options.txn_libraries));
  NPUC_TRY(library.CheckLayout());
  Validation validation;
  NPUC_TRY(RunChecks(options, source ? &*source : nullptr,
                     library.bins().empty() ? nullptr : &library, validation));
  return validation;
}

}  // namespace npuc
