// k-means on a line. There, clusters are ranges of the sorted values, so the best ones can be found
// by dynamic programming, with no seed and no luck.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace npuc {

struct Occurrences {
  float value;
  uint64_t count;
};

// The means of at most `clusters` clusters, ascending. `values` must ascend too.
std::vector<double> ClusterMeans(std::span<const Occurrences> values, int clusters);

}  // namespace npuc
