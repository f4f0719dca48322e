#include "validate/encoder/comparison.h"

#include <absl/strings/str_format.h>

#include <cmath>
#include <numeric>

#include "exec/accuracy.h"
#include "exec/encoder/runner.h"
#include "ir/encoder_graph.h"
#include "ir/interface.h"
#include "ir/ops.h"
#include "passes/utils/tables.h"
#include "support/paths.h"
#include "support/text.h"
#include "validate/check_chat.h"
#include "validate/decoder_graph.h"
#include "validate/runs/check_layers.h"
#include "validate/runs/check_logits.h"
#include "validate/runs/check_range.h"

namespace npuc {
namespace {

CheckResult CheckSetup(const FileSet& files, const EncoderSetup& stored, const Source& source) {
  CheckResult result{"texts", StrCat("the tokenizer, ", Plural(stored.prompts.size(), "prompt"),
                                     " and the length of the source")};
  const Json ours = ToJson(stored);
  const Json theirs = ToJson(*source.encoder);
  for (const char* key :
       {"width", "max_tokens", "prompts", "default_prompt", "pools_prompt", "frames"}) {
    if (ours[key] != theirs[key])
      result.failures.push_back({StrCat("its ", key, " is ", ours[key].dump(),
                                        ", but the source's is ", theirs[key].dump())});
  }
  if (files.Text(kTokenizerFile) == source.chat.files.Text(kTokenizerFile)) return result;
  // The files may differ only in their layout.
  constexpr std::string_view kProbe = "Über 12 naïve Wörter,\t世界 — don't!  The END. ";
  const auto probe = [&](const FileSet& each) -> StatusOr<TokenSequence> {
    ABSL_ASSIGN_OR_RETURN(const SequenceMaker maker, SequenceMaker::Open(stored, each, INT32_MAX));
    return maker.Make(kProbe, kProbe);
  };
  if (probe(files) != probe(source.chat.files))
    result.failures.push_back({"its tokenizer gives other tokens than the source's"});
  return result;
}

class EncoderTrial {
 public:
  EncoderTrial(const EncoderComparison& comparison, const Manifest& manifest, const Source& source,
               const CompareOptions& options, Validation& validation)
      : comparison_(comparison),
        manifest_(manifest),
        setup_(*manifest.encoder),
        source_(source),
        options_(options),
        validation_(validation) {}

  Status Run() && {
    const int64_t longest = std::min(manifest_.options.max_seq_len, *source_.context_length);
    ABSL_ASSIGN_OR_RETURN(sequences_, TrialSequences(*source_.model().graph, longest, options_));
    for (const TokenSequence& sequence : sequences_) {
      constexpr int64_t kPadding = 3;
      const int64_t length = std::min(std::ssize(sequence.ids) + kPadding, longest);
      steps_.feeds.push_back(EncoderFeeds(std::array{&sequence}, length));
      rows_.push_back({0, std::ssize(sequence.ids), length});
    }
    if (source_.exported) ABSL_RETURN_IF_ERROR(CheckExport());
    ABSL_ASSIGN_OR_RETURN(const ExactGraph exact, ExactDecoderGraph(source_.model(), manifest_));
    ABSL_ASSIGN_OR_RETURN(const std::optional<Restored> restored,
                          comparison_.restore(exact.model, options_, validation_));
    if (!restored) return OkStatus();

    const Model bundle = CopyInFp32(comparison_.model);
    LayerCheck layers(*bundle.graph);
    ABSL_ASSIGN_OR_RETURN(const std::vector<float> expected,
                          ResultsOf(restored->model, "running the reference",
                                    layers.WatchReference(*restored->model.graph, rows_)));
    if (restored->change)
      ABSL_RETURN_IF_ERROR(CheckRounding(CopyInFp32(exact.model), *restored, expected));

    const std::vector<Node*> nodes =
        comparison_.computes_in_fp16 ? bundle.graph->nodes() : std::vector<Node*>();
    RangeCheck range(std::vector<const Node*>(nodes.begin(), nodes.end()));
    std::vector<Observer> observers = layers.WatchBundle(rows_);
    std::ranges::move(range.Watch(), std::back_inserter(observers));
    const std::string name = setup_.ranks ? "scores" : "embeddings";
    const StatusOr<std::vector<float>> actual = ResultsOf(bundle, "running the bundle", observers);
    if (!actual.ok())
      return validation_.RecordUnfinished(name, Within(actual.status(), "the bundle does not run"));
    EncoderErrors& errors = validation_.results.emplace(ErrorsOf(expected, *actual, setup_));
    errors.tolerance = options_.max_error.value_or(Tolerance(comparison_.stores_fp16));
    validation_.checks.push_back(layers.Finish(errors.tolerance));
    if (comparison_.computes_in_fp16) validation_.checks.push_back(range.Finish());
    validation_.checks.push_back(CheckResults(name, errors));
    return OkStatus();
  }

 private:
  // As for a decoder: each layer adds an error of its own.
  double Tolerance(bool has_fp16_constants) const {
    return (has_fp16_constants ? 5e-3 : 1e-4) *
           std::sqrt(std::max(1.0, static_cast<double>(source_.sizes->layers) / 2));
  }

  StatusOr<std::vector<float>> ResultsOf(const Model& model, std::string_view phase,
                                         std::span<const Observer> observers = {}) const {
    RunOptions run = options_.ForRun(phase);
    run.observers = observers;
    ABSL_ASSIGN_OR_RETURN(Trace trace, RunSteps(model, steps_, run));
    std::vector<float> results;
    for (Arrays& step : trace)
      std::ranges::copy(step[model.graph->outputs()[0]->name()].Floats(),
                        std::back_inserter(results));
    return results;
  }

  Status CheckRounding(const Model& exact, const Restored& restored,
                       std::span<const float> rounded) {
    ABSL_ASSIGN_OR_RETURN(
        CheckResult check,
        MatrixCheck(exact, restored.model, *restored.change).Finish(options_.threads));
    ABSL_ASSIGN_OR_RETURN(const std::vector<float> unrounded,
                          ResultsOf(exact, "running the source"));
    const EncoderErrors& loss = validation_.rounding.emplace(ErrorsOf(unrounded, rounded, setup_));
    absl::StrAppendFormat(&check.summary, "; it moves the results by %.2g", loss.relative_l2);
    validation_.checks.push_back(std::move(check));
    return OkStatus();
  }

  // npuc takes only the weights from an export, so the export's own run shows that it has found
  // them.
  Status CheckExport() {
    const Model& exported = *source_.exported;
    const auto is_result = [](const Value* output) {
      return output->name() == kSentenceEmbeddingName || output->name() == kLogitsName;
    };
    const std::vector<Value*>& outputs = exported.graph->outputs();
    const auto result = std::ranges::find_if(outputs, is_result);
    const bool is_whole = result != outputs.end() && (*result)->type.rank() == 2;
    TokenSequence sequence = sequences_.back();
    sequence.unpooled = 0;
    Ints positions(sequence.ids.size());
    std::iota(positions.begin(), positions.end(), 0);
    Steps steps{{EncoderFeeds(std::array{&std::as_const(sequence)}, std::ssize(positions))}};
    steps.feeds[0][kPositionsName] =
        Array::OfInts(DType::kInt64, {1, std::ssize(positions)}, positions);
    if (!InputNamed(*source_.model().graph, kTokenTypesName))
      steps.feeds[0][kTokenTypesName] =
          Array::OfInts(DType::kInt64, {1, std::ssize(positions)}, Ints(positions.size()));

    StatusOr<Trace> theirs =
        RunSteps(CopyInFp32(exported), steps, options_.ForRun("running the export"));
    if (absl::IsInvalidArgument(theirs.status())) {
      validation_.notes.push_back(SourceNotRun(theirs.status().message()));
      return OkStatus();
    }
    ABSL_RETURN_IF_ERROR(theirs.status());
    const Model own = CopyInFp32(source_.model());
    if (!is_whole) own.graph->SetOutputs({ValuesByName(*own.graph).at(kTokenEmbeddingsName)});
    ABSL_ASSIGN_OR_RETURN(Trace ours, RunSteps(own, steps, options_.ForRun("running the source")));
    const std::vector<float> expected =
        (*theirs)[0][(is_whole ? *result : outputs[0])->name()].Floats();
    EncoderErrors errors =
        ErrorsOf(expected, ours[0][own.graph->outputs()[0]->name()].Floats(),
                 {.ranks = setup_.ranks, .width = std::max<int64_t>(std::ssize(expected), 1)});
    errors.tolerance = Tolerance(Fp32Tolerance(*exported.graph) > 1e-3);
    validation_.checks.push_back(CheckResults("export", errors));
    return OkStatus();
  }

  const EncoderComparison& comparison_;
  const Manifest& manifest_;
  const EncoderSetup& setup_;
  const Source& source_;
  const CompareOptions& options_;
  Validation& validation_;
  std::vector<TokenSequence> sequences_;
  Steps steps_;
  std::vector<RealRows> rows_;
};

}  // namespace

Status CheckSameKind(const Manifest& manifest, const Source& source) {
  const auto kind = [](const std::optional<EncoderSetup>& setup) {
    return setup ? setup->kind() : "a chat model";
  };
  if (kind(manifest.encoder) == kind(source.encoder)) return OkStatus();
  return BadInput("the bundle is ", kind(manifest.encoder), ", but ", PathText(source.model_file),
                  " is ", kind(source.encoder));
}

StatusOr<std::vector<TokenSequence>> TrialSequences(const Graph& encoder, int64_t longest,
                                                    const CompareOptions& options) {
  constexpr int64_t kBeyondWindows = 300;
  const int64_t vocabulary = EncoderVocabulary(encoder);
  std::vector<TokenSequence> sequences;
  if (options.tokens.empty()) {
    for (const int64_t count : {int64_t{options.prefill} + options.decode, kBeyondWindows})
      sequences.push_back(
          {SeededTokens(std::min(count, longest), vocabulary, options.seed + sequences.size())});
  } else if (std::ssize(options.tokens) > longest) {
    return BadInput(options.tokens.size(), " tokens are beyond the bundle's ", longest);
  } else if (std::ranges::min(options.tokens) < 0 ||
             std::ranges::max(options.tokens) >= vocabulary) {
    return BadInput("a token is not in the model's vocabulary of ", vocabulary);
  } else {
    sequences.push_back({options.tokens});
  }
  for (TokenSequence& sequence : sequences) {
    sequence.unpooled = std::ssize(sequence.ids) / 4;
    sequence.types.resize(sequence.ids.size() / 2, 0);
    sequence.types.resize(sequence.ids.size(), 1);
  }
  return sequences;
}

EncoderErrors ErrorsOf(std::span<const float> expected, std::span<const float> actual,
                       const EncoderSetup& setup) {
  if (expected.size() != actual.size() || expected.empty() || expected.size() % setup.width != 0)
    return {HUGE_VAL};
  EncoderErrors errors;
  for (size_t start = 0; start < expected.size(); start += setup.width) {
    const std::span want = expected.subspan(start, setup.width);
    const std::span got = actual.subspan(start, setup.width);
    const double error = setup.ranks ? std::abs(got[0] - want[0]) / std::max(std::abs(want[0]), 1.F)
                                     : RelativeL2(want, got);
    errors.relative_l2 = std::isnan(error) ? HUGE_VAL : std::max(errors.relative_l2, error);
    if (!setup.ranks) errors.cosine = std::min(errors.cosine.value_or(1), Cosine(want, got));
  }
  return errors;
}

CheckResult CheckResults(std::string name, const EncoderErrors& errors) {
  CheckResult result{std::move(name), absl::StrFormat("relative error %.2g (limit %.2g)",
                                                      errors.relative_l2, errors.tolerance)};
  if (errors.cosine) absl::StrAppendFormat(&result.summary, ", cosine %.6f", *errors.cosine);
  if (!(errors.relative_l2 <= errors.tolerance))
    result.failures.push_back({absl::StrFormat("the relative error %.3g is above the limit of %.3g",
                                               errors.relative_l2, errors.tolerance)});
  return result;
}

double Cosine(std::span<const float> a, std::span<const float> b) {
  const auto dot = [](std::span<const float> x, std::span<const float> y) {
    return std::transform_reduce(x.begin(), x.end(), y.begin(), 0.0);
  };
  const double sizes = std::sqrt(dot(a, a) * dot(b, b));
  return sizes > 0 ? dot(a, b) / sizes : std::ranges::equal(a, b) ? 1 : 0;
}

Status CompareEncoder(const EncoderComparison& comparison, const fs::path& bundle,
                      const Manifest& manifest, const Source& source, const CompareOptions& options,
                      Validation& validation) {
  ABSL_ASSIGN_OR_RETURN(const FileSet files, ListedFiles(bundle, manifest));
  validation.checks.push_back(CheckSetup(files, *manifest.encoder, source));
  const Status status = EncoderTrial(comparison, manifest, source, options, validation).Run();
  AddLayersToFailures(manifest, validation);
  return status;
}

}  // namespace npuc
