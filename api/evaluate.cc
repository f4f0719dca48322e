#include "api/evaluate.h"

#include "api/evaluate_encoder.h"
#include "api/opening.h"
#include "exec/accuracy.h"
#include "exec/logits.h"
#include "exec/overflow.h"
#include "exec/text.h"
#include "ir/extract.h"
#include "support/parallel.h"
#include "support/paths.h"
#include "support/text.h"
#include "targets/registry.h"
#include "validate/comparison.h"
#include "validate/eval/part_losses.h"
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
        reference_(CutDecoder::Of(CopyInFp32(source.model()))) {}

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
  // A model that takes one token at a time would need minutes for a text. If its constants are the
  // source's, the source's graph with its weights stands for it.
  StatusOr<Executable> BundleForText() {
    ABSL_ASSIGN_OR_RETURN(Executable bundle,
                          Within(artifact_.ToExecutable(LogitRows::kAll, options_.threads),
                                 "the bundle does not run"));
    if (bundle.convention->longest_call() != 1) return bundle;
    ABSL_RETURN_IF_ERROR(Restore());
    if (!restored_ || restoring_.first_failure()) return bundle;
    return Executable{Clone(restored_->model), bundle.setup, std::make_shared<CallingConvention>(),
                      bundle.stands_for_fp16};
  }

  Status MeasureWhole(std::span<const int64_t> tokens) {
    const RunOptions run{.setup = {.threads = options_.threads}};
    ABSL_ASSIGN_OR_RETURN(const Executable executable, BundleForText());
    CutDecoder bundle = CutDecoder::Of(executable.model);
    // The first is the body's, and the second the head's.
    std::array<OverflowWatch, 2> watches;
    if (executable.stands_for_fp16) watches[0] = OverflowWatch(bundle.body);
    if (executable.stands_for_fp16 && bundle.head) watches[1] = OverflowWatch(*bundle.head);
    const std::array observers = {watches[0].Observers(), watches[1].Observers()};
    const auto finding = [&] {
      std::optional<std::string> first = watches[0].TakeFinding();
      return first ? first : watches[1].TakeFinding();
    };
    ABSL_RETURN_IF_ERROR(StartOnnxRuntime(options_.threads));
    TextLoss loss;
    for (size_t start = 0; start < tokens.size(); start += result_.window) {
      if (options_.progress) options_.progress("running the text", start, tokens.size());
      const std::span window =
          tokens.subspan(start, std::min<size_t>(result_.window, tokens.size() - start));
      // Side by side, each fills the cores while the other opens a session.
      std::array<StatusOr<Array>, 2> rows;
      ABSL_RETURN_IF_ERROR(ParallelFor(rows.size(), options_.threads, [&](size_t i) {
        rows[i] = i == 0 ? Within(RunSource(window, run), "cannot run the source")
                         : Within(LogitsOf(bundle.body, window,
                                           {.setup = executable.setup, .observers = observers[0]},
                                           *executable.convention),
                                  "the bundle does not run");
        return OkStatus();
      }));
      for (const StatusOr<Array>& each : rows) ABSL_RETURN_IF_ERROR(each.status());
      const HiddenStates actual{
          &bundle, *std::move(rows[1]), {.setup = executable.setup, .observers = observers[1]}};
      const Status added =
          TextLoss::Add(window, {&reference_, *std::move(rows[0]), run}, {&actual, 1}, {&loss, 1});
      if (const auto overflow = added.ok() ? std::nullopt : finding())
        return CheckFailed(*overflow);
      ABSL_RETURN_IF_ERROR(added);
    }
    if (auto overflow = finding()) result_.notes.push_back(*std::move(overflow));
    result_.kl_divergence = loss.kl_divergence();
    result_.top1_agreement = loss.top1_agreement();
    result_.perplexity = loss.perplexity();
    result_.source_perplexity = loss.source_perplexity();
    return OkStatus();
  }

  // As in validation, the decoder graph stands in for a source that ONNX Runtime refuses.
  StatusOr<Array> RunSource(std::span<const int64_t> tokens, const RunOptions& run) {
    StatusOr<Array> logits = LogitsOf(reference_.body, tokens, run);
    if (!absl::IsInvalidArgument(logits.status())) return logits;
    const StatusOr<ExactGraph> decoder = ExactDecoderGraph(source_.model(), manifest_);
    if (!decoder.ok()) return logits;
    result_.notes.push_back(SourceNotRun(logits.status().message()));
    reference_ = CutDecoder::Of(CopyInFp32(decoder->model));
    return LogitsOf(reference_.body, tokens, run);
  }

  CompareOptions compare_options() const {
    return {.threads = options_.threads, .progress = options_.progress};
  }

  Status Restore() {
    if (exact_) return OkStatus();
    ABSL_ASSIGN_OR_RETURN(exact_, ExactDecoderGraph(source_.model(), manifest_));
    auto restored =
        artifact_.StartComparison()->Restore(exact_->model, compare_options(), restoring_);
    if (!restored.ok()) return restoring_.RecordUnfinished("", restored.status());
    restored_ = *std::move(restored);
    return OkStatus();
  }

  Status MeasureParts(std::span<const int64_t> tokens) {
    ABSL_RETURN_IF_ERROR(Restore());
    if (exact_ && restored_ && restored_->change) {
      result_.layer_tokens = std::ssize(tokens);
      ABSL_ASSIGN_OR_RETURN(
          result_.layers, LossesOfParts(CopyInFp32(exact_->model), restored_->model,
                                        *restored_->change, manifest_, tokens, compare_options()));
      return OkStatus();
    }
    const Failure* failure = restoring_.first_failure();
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
  CutDecoder reference_;
  std::optional<ExactGraph> exact_;
  // Whether the bundle's weights fit into the exact graph, and that graph with them if they do.
  Validation restoring_;
  std::optional<Restored> restored_;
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
