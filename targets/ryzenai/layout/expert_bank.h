// The blob of a mixture of experts: each expert's packed matrices, then zeros up to an alignment.
#pragma once

#include "ir/tensor.h"

namespace npuc::ryzenai {

// Lays out all experts' matrices in a single blob. `matrices[i]` has the packed matrices of expert
// i. All experts must have the same size.
Tensor ExpertBank(std::span<const std::vector<Tensor>> matrices, int64_t alignment);

}  // namespace npuc::ryzenai
