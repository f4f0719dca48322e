#pragma once

#include "ir/graph.h"

namespace npuc::coreml {

// Cuts a lowered graph between its layers, such that the largest part has the fewest weights, and
// gives each part the interface of a decode step. Only the last has logits; the hidden states of
// the others are the next one's embeddings.
StatusOr<std::vector<Model>> CutIntoChunks(const Model& lowered, int count);

}  // namespace npuc::coreml
