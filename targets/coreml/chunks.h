// Cuts a lowered graph of one function between its layers.
#pragma once

#include "ir/graph.h"

namespace npuc::coreml {

// The fewest chunks of which none has more than `limit` bytes of constants, unless one layer does.
int FewestChunks(const Graph& lowered, uint64_t limit);

// The first layer of each chunk, and then the number of layers, such that the largest chunk has the
// fewest weights.
StatusOr<std::vector<size_t>> ChunkBorders(const Graph& lowered, int count);

// Each chunk is a lowered graph again. The last has the outputs that are no caches; each other has
// just one such output, which is the next chunk's kRows.
StatusOr<std::vector<Model>> CutIntoChunks(const Model& lowered, std::span<const size_t> borders);

}  // namespace npuc::coreml
