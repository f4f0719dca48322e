// A report's outline of a graph, so that a bundle can be shown without its source.
#pragma once

#include "frontends/decoder/decoder.h"
#include "partitioner/placement.h"

namespace npuc {

struct SketchNode {
  std::string name;
  std::string op_type;
  int layer = 0;
  std::string device;
  // The nodes that it reads, by their places in the sketch.
  std::vector<int> inputs;
};

// In topological order, and without constants.
using Sketch = std::vector<SketchNode>;
Sketch SketchOf(const Graph& graph, Placement device_of = DeviceOf);

// The sizes of a decoder graph's first layer. Nullopt for a graph with no GroupQueryAttention.
std::optional<DecoderSizes> SizesOf(const Graph& graph, const Layers& layers, int64_t context);

}  // namespace npuc
