#include "partitioner/balance.h"

#include <numeric>

namespace npuc {
namespace {

// Fills each part up to `limit`, but leaves a layer for each of `count` parts.
std::vector<size_t> Borders(std::span<const int64_t> weights, int64_t limit, size_t count) {
  std::vector<size_t> borders;
  int64_t room = 0;
  for (size_t i = 0; i < weights.size(); room -= weights[i++]) {
    if (i > 0 && weights[i] <= room && borders.size() + weights.size() - i > count) continue;
    borders.push_back(i);
    room = limit;
  }
  borders.push_back(weights.size());
  return borders;
}

}  // namespace

std::vector<size_t> BalancedBorders(std::span<const int64_t> weights, size_t count) {
  int64_t low = 0;
  int64_t high = std::reduce(weights.begin(), weights.end());
  while (low < high) {
    const int64_t limit = std::midpoint(low, high);
    if (Borders(weights, limit, count).size() <= count + 1) {
      high = limit;
    } else {
      low = limit + 1;
    }
  }
  return Borders(weights, high, count);
}

size_t FewestParts(std::span<const int64_t> weights, int64_t limit) {
  return Borders(weights, limit, 1).size() - 1;
}

}  // namespace npuc
