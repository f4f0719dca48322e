#include "backends/coreml/chunks.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>

#include "ir/analysis/dense.h"
#include "ir/extract.h"
#include "ir/mil/builder.h"
#include "ir/mil/decode_step.h"
#include "passes/coreml/passes.h"
#include "support/text.h"

namespace npuc::coreml {
namespace {

struct Layer {
  // The one value that it gets from the layers before it. Null if there is no such value.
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

// The first layer of each chunk, if none has more than `limit` weights, and then the end.
std::vector<size_t> Borders(std::span<const Layer> layers, int64_t limit, size_t count) {
  std::vector<size_t> borders;
  int64_t room = 0;
  for (size_t i = 0; i < layers.size(); room -= layers[i++].weights) {
    if (i > 0 && layers[i].weights <= room && borders.size() + layers.size() - i > count) continue;
    borders.push_back(i);
    room = limit;
  }
  borders.push_back(layers.size());
  return borders;
}

std::vector<size_t> BalancedBorders(std::span<const Layer> layers, size_t count) {
  int64_t low = 0;
  int64_t high = 0;
  for (const Layer& layer : layers) high += layer.weights;
  while (low < high) {
    const int64_t limit = std::midpoint(low, high);
    if (Borders(layers, limit, count).size() <= count + 1) {
      high = limit;
    } else {
      low = limit + 1;
    }
  }
  return Borders(layers, high, count);
}

// Every other one of the values.
std::vector<Value*> HalfOf(std::span<Value* const> caches, size_t half) {
  std::vector<Value*> picked;
  for (size_t i = half; i < caches.size(); i += 2) picked.push_back(caches[i]);
  return picked;
}

// `graph` has a lowered graph's inputs and outputs, but maybe no logits.
Status GiveInterface(Graph& graph, bool has_logits) {
  const std::vector<Value*> inputs = graph.inputs();
  const std::vector<Value*> outputs = graph.outputs();
  const size_t hidden = has_logits ? kHiddenStates : 0;
  mil::Builder before(graph.nodes().front());
  mil::Builder behind(graph.return_node());
  behind.SetPlace("result", graph.nodes().back()->origin);
  const auto channels = [](const Value* rows) { return Ints{1, rows->type.dim(-1).size(), 1, 1}; };
  const auto named = [&](Value* value, const char* name) {
    graph.Rename(*value, name);
    return value;
  };

  Value* embeddings =
      graph.AddInput(mil::kEmbeddings, mil::TypeOf(DType::kFloat16, channels(inputs[kRows])));
  Graph::ReplaceUses(*inputs[kRows], *before.Reshape(embeddings, mil::DimsOf(inputs[kRows])));
  std::vector interface = {embeddings, inputs[kPosition]};
  std::vector<Value*> results;
  if (has_logits) {
    results.push_back(
        named(behind.Reshape(outputs[kLogits], {1, 1, outputs[kLogits]->type.dim(-1).size()}),
              mil::kLogits));
  }
  results.push_back(
      named(behind.Reshape(outputs[hidden], channels(outputs[hidden])), mil::kHiddenStates));
  for (const size_t half : {0, 1}) {
    const std::vector<Value*> caches = HalfOf(std::span(inputs).subspan(kFirstCache), half);
    Ints sizes;
    for (const Value* cache : caches) sizes.push_back(cache->type.dim(1).size());
    interface.push_back(graph.AddInput(
        mil::kCaches[half], caches[0]->type.WithDim(1, std::reduce(sizes.begin(), sizes.end()))));
    const std::vector<Value*> parts = before.Split(interface.back(), sizes, 1);
    for (size_t i = 0; i < caches.size(); ++i) Graph::ReplaceUses(*caches[i], *parts[i]);
    results.push_back(named(behind.Concat(HalfOf(std::span(outputs).subspan(hidden + 1), half), 1),
                            mil::kNewCaches[half]));
  }
  interface.insert(interface.end(), {inputs[kPaddingMask], inputs[kUpdateMask]});
  graph.SetInputs(interface);
  graph.SetOutputs(results);
  graph.EraseUnread(graph.nodes());
  return before.status().ok() ? behind.status() : before.status();
}

}  // namespace

StatusOr<std::vector<Model>> CutIntoChunks(const Model& lowered, int count) {
  const Graph& graph = *lowered.graph;
  const std::vector<Layer> layers = FindLayers(graph);
  if (std::ssize(layers) < count)
    return BadInput("--chunks ", count, " is more than the model's ",
                    Plural(layers.size(), "layer"));
  const std::vector<size_t> borders = BalancedBorders(layers, count);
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
    NPUC_TRY(GiveInterface(*chunks.emplace_back(Extract(lowered, inputs, outputs)).graph, is_last));
  }
  return chunks;
}

}  // namespace npuc::coreml
