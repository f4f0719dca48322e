#include "api/evaluate.h"

#include "api/evaluate_encoder.h"
#include "api/opening.h"
#include "exec/accuracy.h"
#include "exec/logits.h"
#include "exec/overflow.h"
#include "exec/text.h"
#include "support/paths.h"
#include "support/text.h"
#include "targets/registry.h"
#include "validate/comparison.h"
#include "validate/eval/text_loss.h"
#include "validate/origin.h"
#include "validate/reports/expectations.h"

namespace npuc {
namespace {

constexpr int64_t kWindow = 512;

int64_t WindowFor(const Source& source, const Manifest::Options& bundle) {
  int64_t window = kWindow;
  for (const int64_t limit : {source.context_length.value_or(0), source.rotary_rows,
                              bundle.max_seq_len, bundle.rotary_rows}) {
    if (limit > 0) window = std::min(window, limit);
  }
  return window;
}

class Evaluator {
 public:
  Evaluator(const EvaluateOptions& options, const Source& source, const Manifest& manifest,
            const DecoderArtifact& artifact)
      : options_(options),
        source_(source),
        manifest_(manifest),
        artifact_(artifact),
        reference_(CopyInFp32(source.model())) {}

  StatusOr<TextEvaluation> Run(const TokenizedText& text) && {
    const int64_t count = std::min<int64_t>(options_.tokens, std::ssize(text.tokens));
    result_ = {.tokens = count,
               .window = std::min(count, WindowFor(source_, manifest_.options)),
               .text_checksum = text.checksum};
    if (count < 2) return BadInput(PathText(options_.text), " has 1 token; a perplexity needs 2");
    if (result_.window < 2) return BadInput("a perplexity needs a context of 2 tokens or more");
    ABSL_ASSIGN_OR_RETURN(result_.notes, CompareOrigins(manifest_, source_, options_.threads));
    if (count < options_.tokens)
      result_.notes.push_back(StrCat("the text has only ", Plural(count, "token")));
    const std::span tokens = std::span(text.tokens).first(count);
    ABSL_RETURN_IF_ERROR(MeasureWhole(tokens));
    if (options_.layer_tokens > 0)
      ABSL_RETURN_IF_ERROR(
          MeasureParts(tokens.first(std::min(options_.layer_tokens, result_.window))));
    return std::move(result_);
  }

 private:
  Status MeasureWhole(std::span<const int64_t> tokens) {
    const RunOptions run{.setup = {.threads = options_.threads}};
    ABSL_ASSIGN_OR_RETURN(Executable bundle,
                          Within(artifact_.ToExecutable(LogitRows::kAll, options_.threads),
                                 "the bundle does not run"));
    std::optional<OverflowWatch> watch;
    if (bundle.stands_for_fp16) watch.emplace(bundle.model);
    const std::vector<Observer> observers = watch ? watch->Observers() : std::vector<Observer>();
    TextLoss loss;
    for (size_t start = 0; start < tokens.size(); start += result_.window) {
      if (options_.progress) options_.progress("running the text", start, tokens.size());
      const std::span window =
          tokens.subspan(start, std::min<size_t>(result_.window, tokens.size() - start));
      ABSL_ASSIGN_OR_RETURN(const Array expected,
                            Within(SourceLogits(window, run), "cannot run the source"));
      ABSL_ASSIGN_OR_RETURN(
          const Array actual,
          Within(LogitsOf(bundle.model, window, {.setup = bundle.setup, .observers = observers},
                          *bundle.convention),
                 "the bundle does not run"));
      const Status added = loss.Add(window, expected, actual, options_.threads);
      if (const auto overflow = !added.ok() && watch ? watch->TakeFinding() : std::nullopt)
        return CheckFailed(*overflow);
      ABSL_RETURN_IF_ERROR(added);
    }
    if (auto overflow = watch ? watch->TakeFinding() : std::nullopt)
      result_.notes.push_back(*std::move(overflow));
    result_.kl_divergence = loss.kl_divergence();
    result_.top1_agreement = loss.top1_agreement();
    result_.perplexity = loss.perplexity();
    result_.source_perplexity = loss.source_perplexity();
    return OkStatus();
  }

  // As in validation, the decoder graph stands in for a source that ONNX Runtime refuses.
  StatusOr<Array> SourceLogits(std::span<const int64_t> tokens, const RunOptions& run) {
    StatusOr<Array> logits = LogitsOf(reference_, tokens, run);
    if (!absl::IsInvalidArgument(logits.status())) return logits;
    const StatusOr<ExactGraph> decoder = ExactDecoderGraph(source_.model(), manifest_);
    if (!decoder.ok()) return logits;
    result_.notes.push_back(SourceNotRun(logits.status().message()));
    reference_ = CopyInFp32(decoder->model);
    return LogitsOf(reference_, tokens, run);
  }

  Status MeasureParts(std::span<const int64_t> tokens) {
    const CompareOptions options{.threads = options_.threads, .progress = options_.progress};
    ABSL_ASSIGN_OR_RETURN(const ExactGraph exact, ExactDecoderGraph(source_.model(), manifest_));
    Validation validation;
    const auto restored = artifact_.StartComparison()->Restore(exact.model, options, validation);
    if (!restored.ok()) ABSL_RETURN_IF_ERROR(validation.RecordUnfinished("", restored.status()));
    if (restored.ok() && *restored && (*restored)->change) {
      result_.layer_tokens = std::ssize(tokens);
      ABSL_ASSIGN_OR_RETURN(result_.layers,
                            LossesOfParts(CopyInFp32(exact.model), (*restored)->model,
                                          *(*restored)->change, manifest_, tokens, options));
      return OkStatus();
    }
    const Failure* failure = validation.first_failure();
    result_.notes.push_back(
        StrCat("the layers were not measured, since ",
               failure ? "the bundle does not validate against this source: " + ToString(*failure)
                       : "the bundle has the source's own weights"));
    return OkStatus();
  }

  const EvaluateOptions& options_;
  const Source& source_;
  const Manifest& manifest_;
  const DecoderArtifact& artifact_;
  Model reference_;
  TextEvaluation result_;
};

StatusOr<std::optional<Expectations>> LoadTextBounds(const fs::path& file) {
  if (file.empty()) return std::nullopt;
  ABSL_ASSIGN_OR_RETURN(Expectations expectations, Expectations::Load(file));
  if (const auto key = expectations.FindBoundOn(Expectations::Subject::kValidation)) {
    return BadInput(PathText(file), " has ", *key,
                    ", which only npuc validate measures; a bound on a text is named like "
                    "max_eval_kl_divergence or min_eval_cosine");
  }
  return expectations;
}

}  // namespace

StatusOr<std::variant<TextEvaluation, EncoderEvaluation>> Evaluate(const EvaluateOptions& options) {
  ABSL_ASSIGN_OR_RETURN(const auto expectations, LoadTextBounds(options.expect));
  ABSL_ASSIGN_OR_RETURN(const Manifest manifest, LoadManifest(options.bundle));
  ABSL_ASSIGN_OR_RETURN(const auto artifact, OpenToRun(options.bundle, manifest));
  ABSL_ASSIGN_OR_RETURN(const Source source,
                        OpenModelOf(options.bundle, options.against, options.adapter));
  const auto judged =
      [&](auto evaluation) -> StatusOr<std::variant<TextEvaluation, EncoderEvaluation>> {
    ABSL_RETURN_IF_ERROR(evaluation.status());
    if (expectations) {
      ABSL_ASSIGN_OR_RETURN(const Report report, LoadReport(options.bundle));
      evaluation->expectations = expectations->Check(report, BundleBytes(manifest), *evaluation);
    }
    return *std::move(evaluation);
  };
  if (manifest.encoder) return judged(EvaluateEncoder(options, source, AsEncoder(*artifact)));
  if (!MapsTokensToLogits(*source.model().graph))
    return BadInput("npuc eval needs a model that goes from input_ids to logits");
  ABSL_ASSIGN_OR_RETURN(const TokenizedText text, ReadTokens(options.text, source));
  return judged(Evaluator(options, source, manifest, AsDecoder(*artifact)).Run(text));
}

}  // namespace npuc
