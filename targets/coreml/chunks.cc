#include "targets/coreml/chunks.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <set>

#include "ir/analysis/dense.h"
#include "ir/extract.h"
#include "partitioner/balance.h"
#include "support/text.h"
#include "targets/coreml/mil/compressed.h"
#include "targets/coreml/mil/ops.h"
#include "targets/coreml/passes/passes.h"

namespace npuc::coreml {
namespace {

struct Layer {
  // The only value that the chunk reads from earlier layers. Null if it reads none or several.
  Value* input = nullptr;
  int64_t weights = 0;
};

// A layer starts at the last place before its attention where a single activation is still to be
// read. A head counts for the last layer.
std::vector<Layer> FindLayers(const Graph& graph) {
  const auto readers = [](const Value* value) {
    return std::ranges::count(value->uses(), false,
                              [](const Use& use) { return use.node->is_return(); });
  };
  Value* rows = graph.inputs()[kRows];
  absl::flat_hash_map<Value*, int64_t> unread = {{rows, readers(rows)}};
  std::vector<Layer> layers;
  Layer next{rows};
  for (const Node* node : graph.nodes()) {
    bool is_activation = false;
    for (Value* input : node->inputs()) {
      const auto found = unread.find(input);
      is_activation |= found != unread.end();
      if (found != unread.end() && --found->second == 0) unread.erase(found);
    }
    for (Value* output : node->outputs()) {
      if (is_activation && readers(output) > 0) unread[output] = readers(output);
    }
    if (node->Is(mil::kLinear)) next.weights += ElementCount(mil::DimsOf(node->input(1)));
    if (node->op_type == "softmax") layers.push_back(std::exchange(next, {}));
    if (!layers.empty() && unread.size() == 1 && unread.begin()->first->type == rows->type)
      layers.back().weights += std::exchange(next, {unread.begin()->first}).weights;
  }
  layers.back().weights += next.weights;
  return layers;
}

Ints WeightsOf(std::span<const Layer> layers) {
  Ints weights(layers.size());
  std::ranges::transform(layers, weights.begin(), &Layer::weights);
  return weights;
}

}  // namespace

// ChunkBorders() balances weights and not bytes, so each weight counts as the widest does.
int FewestChunks(const Graph& lowered, uint64_t limit) {
  // Each blob has a record, and is aligned.
  constexpr uint64_t kBytesAroundBlob = 128;
  double bytes_per_weight = 0;
  std::set<const Value*> matrices;
  for (const Node* node : lowered.nodes()) {
    if (!node->Is(mil::kLinear)) continue;
    Value* matrix = node->input(1);
    uint64_t bytes = 0;
    for (const Value* stored : mil::Compressed::Of(*matrix).constants()) {
      bytes += stored->initializer()->byte_size();
      matrices.insert(stored);
    }
    const auto weights = static_cast<double>(ElementCount(mil::DimsOf(matrix)));
    bytes_per_weight = std::max(bytes_per_weight, static_cast<double>(bytes) / weights);
  }
  // Any chunk may need the other constants, such as the rotary tables.
  uint64_t others = 0;
  for (const Value* constant : lowered.initializers())
    others +=
        kBytesAroundBlob + (matrices.contains(constant) ? 0 : constant->initializer()->byte_size());
  const auto room = static_cast<double>(limit - std::min(others, limit));
  return static_cast<int>(
      FewestParts(WeightsOf(FindLayers(lowered)), static_cast<int64_t>(room / bytes_per_weight)));
}

StatusOr<std::vector<size_t>> ChunkBorders(const Graph& lowered, int count) {
  const std::vector<Layer> layers = FindLayers(lowered);
  if (std::ssize(layers) >= count) return BalancedBorders(WeightsOf(layers), count);
  return BadInput("--chunks ", count, " is more than the model's ", Plural(layers.size(), "layer"));
}

StatusOr<std::vector<Model>> CutIntoChunks(const Model& lowered, std::span<const size_t> borders) {
  const Graph& graph = *lowered.graph;
  const std::vector<Layer> layers = FindLayers(graph);
  const std::span<Value* const> caches = std::span(graph.outputs()).last(2 * layers.size());
  std::vector<Model> chunks;
  for (size_t index = 0; index + 1 < borders.size(); ++index) {
    const auto [first, end] = std::pair(borders[index], borders[index + 1]);
    const bool is_last = end == layers.size();
    if (!is_last && !layers[end].input)
      return BadInput("--chunks cannot cut before layer ", end,
                      ", which reads several earlier values");
    std::vector<Value*> inputs(graph.inputs().begin(), graph.inputs().begin() + kFirstCache);
    inputs[kRows] = layers[first].input;
    std::vector<Value*> outputs(graph.outputs().data(), caches.data());
    if (!is_last) outputs = {layers[end].input};
    for (size_t cache = 2 * first; cache < 2 * end; ++cache) {
      inputs.push_back(graph.inputs()[kFirstCache + cache]);
      outputs.push_back(caches[cache]);
    }
    chunks.push_back(Extract(lowered, inputs, outputs));
  }
  return chunks;
}

}  // namespace npuc::coreml
