#include "targets/coreml/chunks.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "ir/analysis/dense.h"
#include "ir/extract.h"
#include "partitioner/balance.h"
#include "support/text.h"
#include "targets/coreml/interface.h"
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
// read. The head counts for the last layer.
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

}  // namespace

StatusOr<std::vector<Model>> CutIntoChunks(const Model& lowered, int count) {
  const Graph& graph = *lowered.graph;
  const std::vector<Layer> layers = FindLayers(graph);
  if (std::ssize(layers) < count)
    return BadInput("--chunks ", count, " is more than the model's ",
                    Plural(layers.size(), "layer"));
  Ints weights(layers.size());
  std::ranges::transform(layers, weights.begin(), &Layer::weights);
  const std::vector<size_t> borders = BalancedBorders(weights, count);
  std::vector<Model> chunks;
  for (int index = 0; index < count; ++index) {
    const bool is_last = index + 1 == count;
    const auto [first, end] = std::pair(borders[index], borders[index + 1]);
    if (!is_last && !layers[end].input)
      return BadInput("--chunks cannot cut before layer ", end,
                      ", which reads several earlier values");
    std::vector<Value*> inputs(graph.inputs().begin(), graph.inputs().begin() + kFirstCache);
    inputs[kRows] = layers[first].input;
    std::vector outputs = {is_last ? graph.outputs()[kLogits] : layers[end].input};
    if (is_last) outputs.push_back(graph.outputs()[kHiddenStates]);
    for (size_t cache = 2 * first; cache < 2 * end; ++cache) {
      inputs.push_back(graph.inputs()[kFirstCache + cache]);
      outputs.push_back(graph.outputs()[kFirstNewCache + cache]);
    }
    ABSL_RETURN_IF_ERROR(
        GiveInterface(*chunks.emplace_back(Extract(lowered, inputs, outputs)).graph, is_last));
  }
  return chunks;
}

}  // namespace npuc::coreml
