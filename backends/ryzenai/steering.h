// Turns the user's wishes into layers and nodes.
#pragma once

#include "backends/ryzenai/lower.h"

namespace npuc::ryzenai {

// The names of the nodes in which one of the patterns is found.
StatusOr<std::set<std::string>> FindPinned(const Graph& graph,
                                           std::span<const std::string> patterns,
                                           std::vector<std::string>& warnings);

// The most layers whose packed weights, with the KV cache, fit in `budget` bytes. Planning takes
// milliseconds, so this plans each candidate rather than estimating it.
StatusOr<int> FitLayers(const Model& model, Setup setup, uint64_t budget);

}  // namespace npuc::ryzenai
