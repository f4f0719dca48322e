#include "runtime/validate/compare.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <random>

#include "runtime/validate/check_genai_config.h"
#include "runtime/validate/check_logits.h"
#include "runtime/validate/check_operators.h"
#include "runtime/validate/check_prepared.h"
#include "runtime/validate/decoder_graph.h"

namespace npuc {
namespace {

constexpr double kSensitivityMargin = 2;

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
  const CompareOptions& options;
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
  // Against the same graph unrounded, or a faulty prepare pass would pass for sensitivity.
  const double inherent =
      ErrorAtSamePositions(reference.inner, *std::move(rounded), trace, names, limit.is_median);
  if (kSensitivityMargin * inherent <= limit.tolerance) return;
  limit.tolerance = kSensitivityMargin * inherent;
  check = CheckLogits(reference.results, trace, names, errors = limit);
  validation.notes.push_back(
      absl::StrFormat("rounding the source itself to bf16 moves its logits by %.2g on these "
                      "tokens, so the limit is %g times that",
                      inherent, kSensitivityMargin));
}

}  // namespace

StatusOr<Prompt> MakePrompt(const CompareOptions& options, const Source& source,
                            Validation& validation) {
  const int64_t vocabulary = VocabularySize(*source.model.graph);
  Prompt prompt{.tokens = options.tokens, .seed = options.seed};
  if (prompt.tokens.empty()) {
    std::mt19937_64 random(options.seed);
    prompt.tokens.resize(options.prefill + options.decode);
    for (int64_t& token : prompt.tokens) {
      token = static_cast<int64_t>(random() % std::max<int64_t>(vocabulary, 2));
    }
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
  if (source.is_own_graph) {
    validation.notes.emplace_back(
        "ONNX Runtime cannot run a checkpoint or a GGUF file, so the reference is the graph that "
        "npuc reads from it");
  }
  return prompt;
}

Status CompareWithSource(const Bundle& bundle, const Source& source, const CompareOptions& options,
                         Validation& validation) {
  uint64_t done = 0;
  const auto step = [&] {
    if (options.progress) options.progress(done++, bundle.manifest.nodes.size() + 2);
  };
  NPUC_ASSIGN(Prompt prompt, MakePrompt(options, source, validation));
  prompt.chunk = PrefillChunkOf(bundle);
  step();
  const Trial trial{source.model, prompt, options.threads};
  if (IsQuantized(bundle.manifest))
    NPUC_TRY(CheckQuantizedSource(bundle.manifest, trial, validation));
  if (bundle.manifest.target == kOnnxTarget)
    return CheckStockBundle(bundle, trial, options.max_error, validation);
  const StatusOr<Reference> reference =
      RunReference(source.model, bundle.manifest, prompt, options.threads);
  if (absl::IsFailedPrecondition(reference.status())) {
    return validation.RecordUnfinished("source", reference.status());
  }
  NPUC_TRY(reference.status());
  if (!reference->fallback_reason.empty()) {
    validation.notes.push_back(SourceNotRun(reference->fallback_reason));
  }
  step();
  NPUC_ASSIGN(validation.checks.emplace_back(),
              CheckOperators(bundle, *reference, options.threads, step));

  const StatusOr<Trace> trace = RunBundle(bundle, prompt, options.threads);
  step();
  if (!trace.ok()) {
    return validation.RecordUnfinished("logits", Within(trace.status(), "the bundle does not run"));
  }
  validation.replay = ReplayOf(prompt, reference->results, *trace);
  JudgeLogits(*reference, *trace, {bundle.manifest, source.model, prompt, options}, validation);
  return OkStatus();
}

}  // namespace npuc
