#pragma once

#include "ir/graph.h"

namespace npuc::coreml {

// Cuts a lowered graph between layers so as to minimize the weights of the largest chunk, and gives
// each chunk the interface of a decode step. Only the last chunk has logits. Each other chunk's
// hidden states are the next chunk's embeddings.
StatusOr<std::vector<Model>> CutIntoChunks(const Model& lowered, int count);

}  // namespace npuc::coreml
