// The lookup tables of a bundle that npuc has quantized.
#pragma once

#include "validate/stored_weights.h"

namespace npuc {

// Compares each stored table that npuc has changed with the `exact` graph's, and puts it into
// `restored`, which is a copy of that graph in fp32. Gives the tables that differ.
std::vector<Failure> RestoreTables(const Graph& exact, std::vector<Tensor> stored, Model& restored);

}  // namespace npuc
