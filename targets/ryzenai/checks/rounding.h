// The rounding that a correct bundle is entitled to.
#pragma once

#include "exec/array.h"
#include "ir/graph.h"

namespace npuc::ryzenai {

// How an operand travels between the graph and a fused operator.
struct Passage {
  DType declared;
  // The type that the edge's bits really have. In a hybrid bundle it may be bf16 where fp16 is
  // declared.
  DType stored;
  // The type that the operator rounds the edge's values to.
  DType computed;

  Array Send(const Array& values) const;
  Array Receive(Array bits) const;
};

// Rounds the constants of an fp32 graph as a bundle does: scales and biases to `weight_dtype`,
// gains and tables to fp16.
void RoundConstants(Graph& graph, DType weight_dtype);

// The largest relative L2 error of any token, ignoring half a unit in the last place of
// `precision`. If `actual` is pruned, it holds the last token. Infinite if the shapes differ.
double ErrorBeyondRounding(const Array& expected, const Array& actual, DType precision);

}  // namespace npuc::ryzenai
