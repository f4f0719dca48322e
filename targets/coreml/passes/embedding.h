#pragma once

#include "passes/lower/stepper.h"

namespace npuc::coreml {

// The embedding lookup. The package's caller does the lookup, and the program starts after it.
struct Embedding {
  Value* rows;
  // Both are absent if the graph takes the rows themselves.
  const Value* tokens = nullptr;
  std::optional<Tensor> table = {};
};

StatusOr<Embedding> FindEmbedding(const Graph& graph);

// If `rows` is Gather(table, position_ids), returns the table.
std::optional<Tensor> TableOfPositions(const Value* rows, const Stepper& stepper);

}  // namespace npuc::coreml
