// Turns --npu-memory into a number of layers.
#pragma once

#include "targets/ryzenai/lower.h"

namespace npuc::ryzenai {

// The most layers whose packed weights, with the KV cache, fit in `budget` bytes. Planning takes
// milliseconds, so this plans each candidate rather than estimating it.
StatusOr<int> FitLayers(const Model& model, Setup setup, uint64_t budget);

}  // namespace npuc::ryzenai
