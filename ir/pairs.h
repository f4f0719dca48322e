// A pair is a QuantizeLinear to uint16 and the DequantizeLinear that undoes it. A runtime computes
// an operator on integers if it has pairs on all its activations.
#pragma once

#include "ir/builder.h"

namespace npuc {

struct PairGrid {
  // The finest grid that holds the range, which includes 0. Its scale is exact in fp16.
  static PairGrid Spanning(float least, float greatest);

  float least() const { return scale * static_cast<float>(-zero_point); }
  float greatest() const { return scale * static_cast<float>(UINT16_MAX - zero_point); }
  bool operator==(const PairGrid&) const = default;

  float scale;
  int zero_point;
};

struct Pair {
  Value* input() const { return quantize->input(0); }
  Value* result() const { return dequantize->output(); }

  Node* quantize;
  Node* dequantize;
  PairGrid grid;
};

// Whether the node is a QuantizeLinear to uint16, or a DequantizeLinear from it.
bool IsHalfOfPair(const Node& node);

// Nothing unless both halves have one constant, positive scale and one zero point, and nothing else
// reads the integers. `node` may be null.
std::optional<Pair> PairStartingAt(Node* node);
std::vector<Pair> PairsOf(const Graph& graph);

// Gives the pair's result.
Value* AddPair(GraphBuilder builder, Value* x, PairGrid grid);

// Lets the readers of each pair read its input.
void RemovePairs(Graph& graph);

}  // namespace npuc
