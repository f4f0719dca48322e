#include "targets/coreml/checks/compare.h"

#include <absl/strings/str_format.h>

#include <cmath>

#include "exec/accuracy.h"
#include "ir/builder.h"
#include "ir/extract.h"
#include "ir/ops.h"
#include "passes/matrices.h"
#include "passes/simple/scope.h"
#include "support/text.h"
#include "targets/coreml/checks/constants.h"
#include "targets/coreml/checks/decoding.h"
#include "targets/coreml/checks/host.h"
#include "targets/coreml/checks/weights.h"
#include "targets/coreml/mil/decode_step.h"
#include "targets/coreml/mil/ops.h"
#include "validate/check_logits.h"
#include "validate/check_prepared.h"
#include "validate/check_range.h"
#include "validate/decoder_graph.h"
#include "weights/cast.h"
#include "weights/matrix_views.h"

namespace npuc::coreml {
namespace {

// Normal weights lose about 0.006, 0.025 and 0.1 to palettes of 8, 6 and 4 bits, and 0.0002 to
// fp16. Outliers can raise that several times. A wrong layout loses 1.4.
double LargestMatrixError(int bits) {
  return bits == 0 ? 0.002 : bits >= 8 ? 0.04 : bits >= 6 ? 0.15 : 0.5;
}

// The decoder graph with the packages' matrices in place of its own, and with the checked values as
// outputs.
struct Twin {
  Model model;
  std::vector<ChangedMatrix> matrices;
  std::string logits;
  std::string hidden_states;
};

Status PutMatrix(const Linears& parts, std::map<std::string, Value*>& values, Twin& twin) {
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
  GraphBuilder builder(twin.model, matmul->next(), matmul->name);
  const Tensor matrix = Transposed(CastFinite(Assembled(tiles), DType::kFloat32));
  Value* product = builder.Add("MatMul", {matmul->input(0), builder.Constant("stored", matrix)});
  if (Value* bias = matmul->input(op::MatMulNBits::kBias))
    product = builder.Add("Add", {product, bias});
  twin.hidden_states = matmul->input(0)->name();
  twin.matrices.push_back({twin.hidden_states,
                           name,
                           k,
                           {"", parts.first->name, parts.first->layer, parts.first->pass}});
  Graph::Supersede(*result, *product);
  twin.model.graph->EraseUnread({result->producer()});
  values[name] = product;
  return OkStatus();
}

StatusOr<Twin> MakeTwin(const Model& exact, std::span<const Linears> matrices) {
  Twin twin{Clone(exact)};
  Graph& graph = *twin.model.graph;
  std::map<std::string, Value*> values = ValuesByName(graph);
  for (const Linears& parts : matrices) ABSL_RETURN_IF_ERROR(PutMatrix(parts, values, twin));
  graph.RemoveUnusedConstants();
  ABSL_ASSIGN_OR_RETURN(const Value* logits, FindLogits(graph));
  twin.logits = logits->name();
  for (const Node* node : graph.nodes()) {
    for (Value* output : node->outputs()) {
      if (!output) continue;
      const bool is_cache = As<op::Gqa>(node) && output->index() > 0;
      if ((is_cache || output->name() == twin.hidden_states) && !output->IsGraphOutput())
        graph.AddOutput(*output);
    }
  }
  return twin;
}

// The tokens' embeddings from the bundle's table, or the source's embedding inputs if there is no
// table.
StatusOr<std::vector<Array>> EmbeddingsOf(const Packages& packages, const Prompt& prompt,
                                          const Graph& source, const Trace& expected) {
  std::vector<Array> rows;
  const auto given =
      std::ranges::find(source.inputs(), 3, [](const Value* input) { return input->type.rank(); });
  for (size_t step = 0; step < prompt.tokens.size(); ++step) {
    StatusOr<Array> row = EmbeddingOf(packages, prompt.tokens[step]);
    if (!row.ok() && given != source.inputs().end())
      row = expected[step].at((*given)->name()).RoundedTo(DType::kFloat32);
    if (!row.ok() || std::ssize(row->Floats()) != packages.width)
      return CheckFailed("the bundle has no embedding for the token ", prompt.tokens[step]);
    rows.push_back(*std::move(row));
  }
  return rows;
}

// A layer's keys and values follow from all layers before it, so the first that are wrong tell
// where the fault is.
CheckResult CheckCaches(std::span<const Node* const> attentions, const Arrays& expected,
                        const Decoding& decoding, int64_t positions, double tolerance) {
  CheckResult result{"cache"};
  double worst = 0;
  size_t start = 0;
  for (int layer = 0; layer < std::ssize(attentions) && result.failures.empty(); ++layer) {
    std::vector<float> wanted;
    for (const int half : {0, 1}) {
      wanted = ByChannel(expected.at(attentions[layer]->output(1 + half)->name()), positions);
      const std::span<const float> cache = decoding.caches[half];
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

// `expected` has a step for each token.
Status CheckDecoding(const Packages& packages, const Twin& twin, Trace expected,
                     const Prompt& prompt, const CompareOptions& options, Validation& validation) {
  const Graph& graph = *twin.model.graph;
  ABSL_ASSIGN_OR_RETURN(
      Decoding decoding,
      Within(RunPackages(packages, prompt, graph, expected, options), "the bundle does not run"));
  validation.checks.push_back(
      CheckRange(decoding.peak, decoding.peak_node ? decoding.peak_node->name : ""));
  std::vector<const Node*> attentions;
  for (const Node* node : graph.nodes()) {
    if (As<op::Gqa>(node) && node->output(1) && node->output(2)) attentions.push_back(node);
  }
  const double tolerance = options.max_error.value_or(Fp16Tolerance(attentions.size()));
  validation.checks.push_back(
      CheckCaches(attentions, expected.back(), decoding, std::ssize(prompt.tokens), tolerance));
  expected.erase(expected.begin(), expected.end() - std::ssize(decoding.steps));
  for (size_t i = 0; i < expected.size(); ++i) {
    Arrays& step = decoding.steps[i];
    Array hidden = step[mil::kHiddenStates];
    hidden.dims = {1, 1, packages.width};
    step = {{twin.logits, step[mil::kLogits]}, {twin.hidden_states, hidden}};
    if (const auto tokens = expected[i].find(std::string(kTokenInput)); tokens != expected[i].end())
      step.insert(*tokens);
  }
  LogitErrors& errors = validation.logits.emplace(LogitErrors{.tolerance = tolerance});
  validation.checks.push_back(
      CheckLogits(expected, decoding.steps, std::array{twin.logits, twin.hidden_states}, errors));
  validation.replay = ReplayOf(prompt, expected, decoding.steps);
  return OkStatus();
}

// A seeded prompt grows until it ends within a second call of the prefill function.
StatusOr<Prompt> PromptFor(const Packages& packages, const Manifest& manifest, const Source& source,
                           CompareOptions options, Validation& validation) {
  const int64_t call = packages.prefill_length;
  if (call > 0 && options.prefill <= call) {
    const int64_t grown = call + (options.prefill % call == 0 ? 1 : options.prefill);
    const int64_t room =
        std::min(packages.cache_length, source.context_length.value_or(INT64_MAX)) - options.decode;
    options.prefill = static_cast<int>(std::max<int64_t>(std::min(grown, room), options.prefill));
  }
  ABSL_ASSIGN_OR_RETURN(Prompt prompt, MakePrompt(options, source, manifest, validation));
  if (std::ssize(prompt.tokens) > packages.cache_length) {
    prompt.tokens.resize(packages.cache_length);
    prompt.prefill = std::min(prompt.prefill, prompt.tokens.size());
    validation.notes.push_back(
        StrCat("the cache holds only the first ", Plural(prompt.tokens.size(), "token")));
  }
  if (call > 0) {
    validation.notes.push_back(StrCat("a prompt of ", prompt.prefill, " tokens ran in ",
                                      Plural(CeilDiv<int64_t>(prompt.prefill, call), "call"),
                                      " of ", call));
  }
  return prompt;
}

}  // namespace

Status CompareWithSource(const Packages& packages, const Manifest& manifest, const Source& source,
                         const CompareOptions& options, Validation& validation) {
  ABSL_ASSIGN_OR_RETURN(const Prompt prompt,
                        PromptFor(packages, manifest, source, options, validation));
  // The packages' rotary tables are those of a source that decodes each token alone. A longer
  // prefill would differ where the tables depend on the length.
  Prompt singly = prompt;
  singly.prefill = 1;
  ABSL_ASSIGN_OR_RETURN(const Model decoder, ExactDecoderGraph(source.model, manifest));
  const Model exact = CopyInFp32(decoder);
  const StatusOr<std::vector<Linears>> matrices = FindLinears(packages, manifest);
  const StatusOr<Twin> twin = matrices.ok() ? MakeTwin(exact, *matrices) : matrices.status();
  if (!twin.ok()) return validation.RecordUnfinished("source", twin.status());
  validation.checks.push_back(CheckConstants(packages, *matrices, decoder, options));
  const int bits = packages.palette_bits;
  const WeightChange change{"weights", bits == 0 ? "fp16 explains" : StrCat(bits, " bits explain"),
                            LargestMatrixError(bits), twin->matrices};
  ABSL_ASSIGN_OR_RETURN(
      Trace expected,
      CheckChangedWeights(exact, twin->model, change, {source.model, singly, options}, validation));
  const Status decoded =
      CheckDecoding(packages, *twin, std::move(expected), prompt, options, validation);
  return decoded.ok() ? decoded : validation.RecordUnfinished("logits", decoded);
}

}  // namespace npuc::coreml
