#include "targets/coreml/checks/compare.h"

#include <absl/strings/str_format.h>

#include <cmath>

#include "exec/accuracy.h"
#include "ir/builder.h"
#include "ir/extract.h"
#include "ir/ops.h"
#include "passes/lower/canonical_form.h"
#include "passes/lower/scope.h"
#include "passes/utils/matrices.h"
#include "support/text.h"
#include "targets/coreml/checks/constants.h"
#include "targets/coreml/checks/decoding.h"
#include "targets/coreml/checks/host.h"
#include "targets/coreml/checks/weights.h"
#include "targets/coreml/mil/decode_step.h"
#include "targets/coreml/mil/ops.h"
#include "validate/decoder_graph.h"
#include "validate/runs/check_range.h"
#include "validate/sensitivity.h"
#include "validate/weights/check_tables.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"

namespace npuc::coreml {
namespace {

// The decoder graph with the packages' matrices in place of its own, and with the checked values as
// outputs.
struct ReferenceModel {
  Model model;
  std::vector<ChangedMatrix> matrices;
  std::string logits;
  std::string hidden_states;
};

Status PutMatrix(const Linears& parts, std::map<std::string, Value*>& values,
                 ReferenceModel& reference) {
  const std::string& name = parts.first->source_outputs[0];
  Value* result = values[name];
  const Node* matmul = result ? result->producer() : nullptr;
  const std::optional<ConstantMatrix> source = matmul ? MatrixOf(*matmul) : std::nullopt;
  const std::vector<Tile> tiles =
      source ? TilesOf(parts.nodes, source->floats.dims()) : std::vector<Tile>();
  if (tiles.empty()) {
    return CheckFailed("the bundle was not made from this source, which has no product '", name,
                       "' of the bundle's size");
  }
  const int64_t k = source->floats.dims()[0];
  GraphBuilder builder(reference.model, matmul->next(), matmul->name);
  const Tensor matrix = Transposed(CastFinite(Assembled(tiles), DType::kFloat32));
  Value* product = builder.Add("MatMul", {matmul->input(0), builder.Constant("stored", matrix)});
  if (Value* bias = matmul->input(op::MatMulNBits::kBias))
    product = builder.Add("Add", {product, bias});
  reference.hidden_states = matmul->input(0)->name();
  reference.matrices.push_back({reference.hidden_states,
                                name,
                                k,
                                {"", parts.first->name, parts.first->layer, parts.first->pass}});
  Graph::Supersede(*result, *product);
  reference.model.graph->EraseUnread({result->producer()});
  values[name] = product;
  return OkStatus();
}

StatusOr<ReferenceModel> MakeReference(const Model& exact, std::span<const Linears> matrices) {
  ReferenceModel reference{CopyInFp32(exact)};
  Graph& graph = *reference.model.graph;
  std::map<std::string, Value*> values = ValuesByName(graph);
  for (const Linears& parts : matrices) ABSL_RETURN_IF_ERROR(PutMatrix(parts, values, reference));
  graph.RemoveUnusedConstants();
  ABSL_ASSIGN_OR_RETURN(const Value* logits, FindLogits(graph));
  reference.logits = logits->name();
  for (const Node* node : graph.nodes()) {
    for (Value* output : node->outputs()) {
      if (!output) continue;
      const bool is_cache = As<op::Gqa>(node) && output->index() > 0;
      if ((is_cache || output->name() == reference.hidden_states) && !output->IsGraphOutput())
        graph.AddOutput(*output);
    }
  }
  return reference;
}

// The tokens' embeddings from the bundle's table, or the source's embedding inputs if there is no
// table.
StatusOr<std::vector<Array>> EmbeddingsOf(const Packages& packages, const Prompt& prompt,
                                          const Graph& source, const Trace& expected) {
  std::vector<Array> rows;
  const Value* given = SequenceInputOf(source);
  for (size_t step = 0; step < prompt.tokens.size(); ++step) {
    StatusOr<Array> row = EmbeddingOf(packages, prompt.tokens[step]);
    if (!row.ok() && given && given->port.role != Port::kTokens)
      row = expected[step].at(given->name()).RoundedTo(DType::kFloat32);
    if (!row.ok() || std::ssize(row->Floats()) != packages.width)
      return CheckFailed("the bundle has no embedding for the token ", prompt.tokens[step]);
    rows.push_back(*std::move(row));
  }
  return rows;
}

// A layer's keys and values follow from all layers before it, so the first that are wrong tell
// where the fault is.
CheckResult CheckCaches(std::span<const Node* const> attentions, const Arrays& expected,
                        std::span<const std::vector<float>, 2> caches, int64_t positions,
                        double tolerance) {
  CheckResult result{"cache"};
  double worst = 0;
  size_t start = 0;
  for (int layer = 0; layer < std::ssize(attentions) && result.failures.empty(); ++layer) {
    std::vector<float> wanted;
    for (const int half : {0, 1}) {
      wanted = ByChannel(expected.at(attentions[layer]->output(1 + half)->name()), positions);
      const std::span<const float> cache = caches[half];
      const double error = InBounds(start, wanted.size(), cache.size())
                               ? RelativeL2(wanted, cache.subspan(start, wanted.size()))
                               : HUGE_VAL;
      worst = std::max(worst, error);
      if (error <= tolerance) continue;
      result.failures.push_back(
          {absl::StrFormat("the %s of layer %d are the first to be off, by %.2g",
                           half == 0 ? "keys" : "values", layer, error),
           "", layer});
    }
    start += wanted.size();
  }
  result.summary = absl::StrFormat("%s, off by at most %.2g (limit %.2g)",
                                   Plural(attentions.size(), "layer"), worst, tolerance);
  return result;
}

StatusOr<Decoding> RunPackages(const Packages& packages, const Prompt& prompt, const Graph& source,
                               const Trace& expected, const CompareOptions& options) {
  if (packages.is_stateful()) return PrefillAndDecode(packages, prompt, options);
  ABSL_ASSIGN_OR_RETURN(std::vector<Array> rows, EmbeddingsOf(packages, prompt, source, expected));
  return Decode(packages, std::move(rows), options);
}

StatusOr<Trace> RunInFp16(const Model& decoder, const Trial& trial) {
  const Model model = Clone(decoder);
  FitRotaryTables(*model.graph, std::ssize(trial.prompt.tokens));
  std::vector<Value*> results;
  for (const Node* node : model.graph->nodes()) {
    std::ranges::copy_if(node->outputs(), std::back_inserter(results), [](const Value* value) {
      return value && value->type.dtype == DType::kFloat32 && !value->IsGraphOutput();
    });
  }
  for (Value* value : results) RoundThrough(DType::kFloat16, *value);
  return trial.Run(model, "running the source in fp16");
}

class PackageComparison final : public Comparison {
 public:
  PackageComparison(const Packages& packages, const Manifest& manifest)
      : packages_(packages), manifest_(manifest) {}

  // A seeded prompt grows until it ends within a second call of the prefill function.
  StatusOr<Prompt> PromptFor(const Source& source, const Manifest& /*manifest*/,
                             const CompareOptions& given, Validation& validation) const override {
    CompareOptions options = given;
    const int64_t call = packages_.prefill_length;
    const int64_t length = packages_.cache_length;
    if (call > 0 && options.prefill <= call) {
      const int64_t grown = call + (options.prefill % call == 0 ? 1 : options.prefill);
      const int64_t room =
          std::min(length, source.context_length.value_or(INT64_MAX)) - options.decode;
      options.prefill = static_cast<int>(std::max<int64_t>(std::min(grown, room), options.prefill));
    }
    ABSL_ASSIGN_OR_RETURN(Prompt prompt, MakePrompt(options, source, /*longest=*/0, validation));
    if (std::ssize(prompt.tokens) > length) {
      prompt.tokens.resize(length);
      prompt.prefill = std::min(prompt.prefill, prompt.tokens.size());
      validation.notes.push_back(
          StrCat("the cache holds only the first ", Plural(length, "token")));
    }
    if (call > 0) {
      validation.notes.push_back(StrCat("a prompt of ", prompt.prefill, " tokens ran in ",
                                        Plural(CeilDiv<int64_t>(prompt.prefill, call), "call"),
                                        " of ", call));
    }
    // The packages give logits for a token at a time, so the source takes each token alone too.
    prompt.chunk = 1;
    return prompt;
  }

  StatusOr<std::optional<Restored>> Restore(const Model& exact, const CompareOptions& options,
                                            Validation& validation) override {
    const StatusOr<std::vector<Linears>> matrices = FindLinears(packages_, manifest_);
    StatusOr<ReferenceModel> reference =
        matrices.ok() ? MakeReference(exact, *matrices) : matrices.status();
    if (!reference.ok()) {
      ABSL_RETURN_IF_ERROR(validation.RecordUnfinished("source", reference.status()));
      return std::nullopt;
    }
    const Manifest::Options& built = manifest_.options;
    CheckResult& constants =
        validation.checks.emplace_back(CheckConstants(packages_, *matrices, exact, built, options));
    if (const std::optional<Int8Rows>& table = packages_.int8_embeddings) {
      ABSL_ASSIGN_OR_RETURN(
          const std::vector<Failure> failures,
          RestoreTables(*exact.graph, {{"embedding", table->values.dims(), *table}}, built,
                        options.threads, reference->model));
      constants.failures.insert(constants.failures.end(), failures.begin(), failures.end());
    }
    results_ = {reference->logits, reference->hidden_states};
    const int bits = built.quantization.head == "int4" ? 4 : packages_.palette_bits;
    WeightChange change = ChangeOfPalettes(bits);
    if (!built.rounds_to_nearest()) change.largest_error = kLargestCalibratedError;
    change.matrices = std::move(reference->matrices);
    return Restored{std::move(reference->model), std::move(change)};
  }

  StatusOr<std::optional<BundleRun>> RunBundle(Reference& reference, const Trial& trial,
                                               Validation& validation) override {
    const Graph& graph = *reference.decoder.graph;
    Trace& expected = reference.expected();
    ABSL_ASSIGN_OR_RETURN(Decoding decoding,
                          RunPackages(packages_, trial.prompt, graph, expected, trial.options));
    validation.checks.push_back(
        CheckRange(decoding.peak, decoding.peak_node ? decoding.peak_node->name : ""));

    std::vector<const Node*> attentions;
    for (const Node* node : graph.nodes()) {
      if (As<op::Gqa>(node) && node->output(1) && node->output(2)) attentions.push_back(node);
    }
    const double tolerance = trial.options.max_error.value_or(Fp16Tolerance(attentions.size()));
    overflowed_ = decoding.overflowed();
    check_caches_ = [attentions, &expected, caches = std::move(decoding.caches),
                     positions = std::ssize(trial.prompt.tokens)](double limit) {
      return CheckCaches(attentions, expected.back(), caches, positions, limit);
    };
    validation.checks.push_back(check_caches_(tolerance));

    expected.erase(expected.begin(), expected.end() - std::ssize(decoding.steps));
    for (Arrays& step : decoding.steps) {
      Array hidden = step[mil::kHiddenStates];
      hidden.dims = {1, 1, packages_.width};
      step = {{results_[0], step[kLogitsName]}, {results_[1], hidden}};
    }
    return BundleRun{std::move(decoding.steps), results_, {.tolerance = tolerance}};
  }

  Status Conclude(Reference& reference, const BundleRun& run, const Trial& trial,
                  Validation& validation) override {
    if (validation.checks.back().failures.empty() || trial.options.max_error || overflowed_)
      return OkStatus();
    ABSL_ASSIGN_OR_RETURN(Trace rounded, RunInFp16(reference.decoder, trial));
    rounded.erase(rounded.begin(), rounded.end() - std::ssize(run.actual));
    AllowForSensitivity(reference, std::move(rounded), DType::kFloat16, run, validation);
    *std::ranges::find(validation.checks, "cache", &CheckResult::name) =
        check_caches_(validation.logits->tolerance);
    return OkStatus();
  }

 private:
  const Packages& packages_;
  const Manifest& manifest_;
  bool overflowed_ = false;
  // Makes the check "cache" of the bundle's run, for a limit.
  std::function<CheckResult(double)> check_caches_;
  // The reference's names of the logits and of the final hidden states.
  std::vector<std::string> results_;
};

}  // namespace

std::unique_ptr<Comparison> ComparisonOf(const Packages& packages, const Manifest& manifest) {
  return std::make_unique<PackageComparison>(packages, manifest);
}

}  // namespace npuc::coreml
