#pragma once

#include "ir/graph.h"

namespace npuc {

// The graph as text, one line for each input, constant and node:
//
//   %y: f16[batch,seq,64] = com.microsoft.MatMulNBits(%x, %w, %s) {K=128, N=64}  // q_proj
std::string Print(const Graph& graph);

std::string Print(const Attribute::Content& content);

}  // namespace npuc
