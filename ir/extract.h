#pragma once

#include "ir/graph.h"

namespace npuc {

// A model of its own with the part of the graph that computes `outputs` from `inputs`. Any other
// graph input that this needs becomes an input too. Names stay, and weights are shared.
Model Extract(const Model& model, std::span<Value* const> inputs, std::span<Value* const> outputs);

// Copies the function's body to where `call` stands, under names of its own. Gives the values that
// stand for the function's outputs.
std::vector<Value*> Inline(const Function& function, Node& call);

// The whole model, with its unused nodes too.
Model Clone(const Model& model);

}  // namespace npuc
