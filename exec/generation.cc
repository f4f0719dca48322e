#include "exec/generation.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "ir/extract.h"
#include "ir/ops.h"
#include "passes/rotary_rows.h"
#include "passes/simple/scope.h"

namespace npuc {
namespace {

// The graph's structure does not tell the role of each input, so inputs are known by the names that
// every exporter and runtime uses.
constexpr std::string_view kMask = "attention_mask";
constexpr std::string_view kPositions = "position_ids";

struct CacheLink {
  std::string present;
  // 0 if only the input's own shape can say.
  int64_t kv_heads = 0;
  int64_t head_size = 0;
};

// Maps each KV cache or other state input, such as past.0.conv, to the output that feeds it in the
// next step.
std::map<std::string, CacheLink> FindCaches(const Graph& graph) {
  std::map<std::string, CacheLink> caches;
  for (const Value* input : graph.inputs()) {
    if (const Value* present = PresentNamedAfter(*input))
      caches[input->name()].present = present->name();
  }
  for (const Node* node : graph.nodes()) {
    if (!AppendsToCache(*node)) continue;
    for (const int half : {0, 1}) {
      const Value* past = InputBehindCasts(node->input(op::Gqa::kPastKey + half));
      const Value* present = OutputBehindCasts(PresentOf(*node, half));
      if (!past || !present) continue;
      CacheLink& link = caches.try_emplace(past->name(), present->name()).first->second;
      link.kv_heads = op::Gqa(*node).kv_num_heads();
      link.head_size = op::Gqa(*node).head_size();
    }
  }
  return caches;
}

StatusOr<Tensor> EmptyCache(const Value& input, const CacheLink& link) {
  // A state that does not grow, as a convolution's or a recurrence's, starts as zeros.
  if (input.type.rank() > 1 && link.kv_heads == 0) {
    const Ints dims = input.type.WithDim(0, 1).static_dims().value_or(Ints{-1});
    if (const auto size = Tensor::ByteSize(input.type.dtype, dims); size && *size <= 256 * kMiB)
      return Tensor::Filled(input.type.dtype, dims, 0);
  }
  const Type type =
      input.type.FilledFrom({DType::kUnknown, Shape{{}, link.kv_heads, {}, link.head_size}});
  if (type.rank() != 4 || type.dim(1).size() <= 0 || type.dim(3).size() <= 0) {
    return BadInput("cannot make an empty cache '", input.name(), "' of ", ToString(input.type));
  }
  return Tensor::Filled(type.dtype, {1, type.dim(1).size(), 0, type.dim(3).size()}, 0);
}

// Seeded values for an input. They depend on the input's name and the step, and not on its element
// type.
StatusOr<Array> MadeUp(const Value& input, int64_t length, uint64_t seed) {
  Tensor::Dims dims;
  for (int axis = 0; axis < input.type.rank(); ++axis) {
    const Dim dim = input.type.dim(axis);
    dims.push_back(dim.is_static() ? dim.size() : axis == 1 ? length : 1);
  }
  const std::optional<uint64_t> count = Tensor::ByteSize(DType::kUint8, dims);
  if (!input.type.shape || BitWidth(input.type.dtype) < 8 || !count || *count > 256 * kMiB) {
    return BadInput("cannot make up the input '", input.name(), "' of ", ToString(input.type));
  }
  if (!IsActivationType(input.type.dtype)) {
    return Array::OfInts(input.type.dtype, dims, std::vector<int64_t>(*count));
  }
  std::seed_seq name(input.name().begin(), input.name().end());
  std::mt19937_64 random(std::mt19937_64(name)() + seed);
  std::vector<float> values(*count);
  for (float& value : values) value = static_cast<float>(random() % 255) / 128 - 1;
  return Array::OfFloats(input.type.dtype, dims, values);
}

struct Step {
  std::span<const int64_t> tokens;
  // The tokens that the cache holds.
  int64_t past;
  uint64_t seed;
};

StatusOr<Array> Feed(const Value& input, const Step& step) {
  const DType dtype = input.type.dtype;
  const int64_t length = std::ssize(step.tokens);
  if (input.name() == kTokenInput) return Array::OfInts(dtype, {1, length}, step.tokens);
  if (input.name() == kMask) {
    const int64_t total = step.past + length;
    if (IsActivationType(dtype)) {
      return Array::OfFloats(dtype, {1, total}, std::vector<float>(total, 1));
    }
    return Array::OfInts(dtype, {1, total}, std::vector<int64_t>(total, 1));
  }
  if (input.name() != kPositions) return MadeUp(input, length, step.seed);
  // M-RoPE has three streams of positions, which are alike for a text.
  const int64_t streams = input.type.rank() == 3 ? 3 : 1;
  std::vector<int64_t> positions(streams * length);
  for (int64_t i = 0; i < std::ssize(positions); ++i) positions[i] = step.past + i % length;
  return Array::OfInts(dtype, streams == 1 ? Ints{1, length} : Ints{streams, 1, length}, positions);
}

}  // namespace

int64_t VocabularySize(const Graph& graph) {
  for (const Node* node : graph.nodes()) {
    const Value* ids = node->input(1);
    while (ids && As<op::Reshape>(ids->producer())) ids = ids->producer()->input(0);
    ids = InputBehindCasts(ids);
    if (node->op_type.starts_with("Gather") && node->input(0) && ids &&
        ids->name() == kTokenInput) {
      return std::max<int64_t>(node->input(0)->type.dim(0).size(), 0);
    }
  }
  return 0;
}

std::vector<std::string> ResultNames(const Graph& graph) {
  std::vector<std::string> names;
  for (const Value* output : graph.outputs()) names.push_back(output->name());
  for (const auto& [past, link] : FindCaches(graph)) std::erase(names, link.present);
  return names;
}

std::vector<std::string> UnknownInputs(const Graph& graph) {
  const std::map<std::string, CacheLink> caches = FindCaches(graph);
  constexpr std::string_view kKnown[] = {kTokenInput, kMask, kPositions, "inputs_embeds",
                                         "num_logits_to_keep"};
  std::vector<std::string> names;
  for (const Value* input : graph.inputs()) {
    if (!input->initializer() && !input->uses().empty() && !caches.contains(input->name()) &&
        std::ranges::count(kKnown, input->name()) == 0) {
      names.push_back(input->name());
    }
  }
  return names;
}

StatusOr<Steps> StepsOf(const Graph& graph, const Prompt& prompt) {
  const std::map<std::string, CacheLink> caches = FindCaches(graph);
  Steps steps;
  std::vector<const Value*> fed;
  for (const Value* input : graph.inputs()) {
    if (input->initializer()) continue;
    if (const auto cache = caches.find(input->name()); cache == caches.end()) {
      fed.push_back(input);
    } else {
      ABSL_ASSIGN_OR_RETURN(Tensor empty, EmptyCache(*input, cache->second));
      steps.states.push_back({input->name(), cache->second.present, std::move(empty)});
    }
  }
  const size_t chunk = prompt.chunk > 0 && !caches.empty() ? prompt.chunk : prompt.prefill;
  for (size_t start = 0, end = 0; start < prompt.tokens.size(); start = end) {
    end = start < prompt.prefill ? std::min(start + chunk, prompt.prefill) : start + 1;
    const Step step{.tokens = std::span(prompt.tokens).subspan(start, end - start),
                    .past = caches.empty() ? 0 : static_cast<int64_t>(start),
                    .seed = prompt.seed + start};
    Arrays& feeds = steps.feeds.emplace_back();
    for (const Value* input : fed) {
      ABSL_ASSIGN_OR_RETURN(feeds[input->name()], Feed(*input, step));
    }
  }
  return steps;
}

StatusOr<Arrays> FeedsOf(const Graph& graph, int64_t past, std::span<const int64_t> tokens) {
  const std::map<std::string, CacheLink> caches = FindCaches(graph);
  Arrays feeds;
  for (const Value* input : graph.inputs()) {
    if (input->initializer() || caches.contains(input->name())) continue;
    ABSL_ASSIGN_OR_RETURN(feeds[input->name()], Feed(*input, {tokens, past, 0}));
  }
  return feeds;
}

void FitRotaryTables(Graph& graph, int64_t tokens) {
  // Some models count their positions from an offset.
  constexpr int64_t kSpareRows = 1024;
  ShortenRotaryTables(graph, tokens + kSpareRows);
}

StatusOr<Trace> Run(const Model& model, const Prompt& prompt, const RunOptions& options) {
  ABSL_ASSIGN_OR_RETURN(const Steps steps, StepsOf(*model.graph, prompt));
  const Model fitted = Clone(model);
  FitRotaryTables(*fitted.graph, std::ssize(prompt.tokens));
  return RunSteps(fitted, steps, options);
}

}  // namespace npuc
