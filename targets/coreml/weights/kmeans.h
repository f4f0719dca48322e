// k-means in one dimension. Clusters are ranges of the sorted values, so dynamic programming finds
// the best clusters with no random seed.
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
