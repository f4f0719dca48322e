#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace npuc {

// Cuts a row of layers with these weights into `count` parts, such that the heaviest part is as
// light as it can be. Gives the first layer of each part, and then the number of layers. There must
// be a layer for each part.
std::vector<size_t> BalancedBorders(std::span<const int64_t> weights, size_t count);

// The fewest parts of which none weighs more than `limit`, unless it is a single layer.
size_t FewestParts(std::span<const int64_t> weights, int64_t limit);

}  // namespace npuc
