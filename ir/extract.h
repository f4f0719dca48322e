#pragma once

#include "ir/graph.h"

namespace npuc {

// A separate model holding the part of the graph that computes `outputs` from `inputs`. Any other
// graph input that the part needs becomes an input too. Names are kept, and weights are shared.
Model Extract(const Model& model, std::span<Value* const> inputs, std::span<Value* const> outputs);

// Copies the function's body to where `call` stands, under names of its own. Gives the values that
// stand for the function's outputs.
std::vector<Value*> Inline(const Function& function, Node& call);

// The whole model, with its unused nodes too.
Model Clone(const Model& model);

}  // namespace npuc
