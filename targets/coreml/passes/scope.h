// Finds the part of a decoder graph that a program computes, and refuses graphs that no program can
// stand for.
#pragma once

#include "ir/ops.h"

namespace npuc::coreml {

// The output named "logits", or else the only output that is not a KV cache.
StatusOr<Value*> FindLogits(const Graph& graph);

// Erases the nodes that neither the logits nor the KV caches depend on. Returns whether a graph
// output was removed.
bool KeepOnly(Value& logits, Graph& graph);

// The program has caches of its own, so nothing may happen to the graph's on their way in or out.
Status CheckAttention(const op::Gqa& gqa);

}  // namespace npuc::coreml
