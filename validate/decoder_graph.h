// The source's decoder graph, whose tensors the manifest names.
#pragma once

#include "ir/graph.h"
#include "manifests/manifest.h"

namespace npuc {

// Whether any of the manifest's prepare passes changed the weights.
bool IsQuantized(const Manifest& manifest);

// Whether a pass changed the graph after the quantizer had, and so may have rounded its scales.
bool IsRescaled(const Manifest& manifest);

// The source after the manifest's prepare passes but the quantizer, so with its own weights.
// A calibration's channel scales are folded in.
StatusOr<Model> ExactDecoderGraph(const Model& source, const Manifest& manifest);

using ValueMap = std::map<std::string, Value*>;

// Every value but the constants.
ValueMap ValuesByName(const Graph& graph);

}  // namespace npuc
