// Finds the part of a decoder graph that a target with KV caches of its own computes, and refuses
// graphs that such a target cannot stand for.
#pragma once

#include "ir/ops.h"

namespace npuc {

// Refuses the state of a convolution or of a recurrence, unless one layer operator carries it. With
// `why_none`, refuses any such state.
Status CheckFixedStates(const Graph& graph, std::string_view why_none);

// The output of logits, or else the only output that is no state.
StatusOr<Value*> FindLogits(const Graph& graph);

// Erases the nodes that neither the logits nor the states depend on. Returns whether a graph
// output was removed.
bool KeepOnly(Value& logits, Graph& graph);

// Refuses attention that has more than a scale, a window, a softcap and a rotation.
Status CheckAttention(const op::Gqa& gqa, bool takes_sinks = false);

// The part of CheckAttention() that concerns the KV cache, which must pass through the graph's
// inputs and outputs, or be an earlier layer's.
Status CheckCache(const op::Gqa& gqa);

}  // namespace npuc
