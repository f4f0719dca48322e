// Which part of a decoder graph a program computes, and what it cannot stand for.
#pragma once

#include "ir/ops.h"

namespace npuc::coreml {

// The output that is named so, or else the only one that is no KV cache.
StatusOr<Value*> FindLogits(const Graph& graph);

// Erases what neither the logits nor the caches depend on. Says whether an output went.
bool KeepOnly(Value& logits, Graph& graph);

// The program has caches of its own, so nothing may happen to the graph's on their way in or out.
Status CheckAttention(const op::Gqa& gqa);

}  // namespace npuc::coreml
