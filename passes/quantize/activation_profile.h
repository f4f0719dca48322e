// What one short run of the float model shows of its activations.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "ir/graph.h"

namespace npuc {

// The maps are by the names of tensors, and every number in them is finite.
struct ActivationProfile {
  int64_t tokens = 0;
  // Whether the tokens are random, since the model has no tokenizer.
  bool is_seeded = false;
  // The mean square of each channel, for each tensor that is multiplied by float weights.
  std::map<std::string, std::vector<float>> mean_squares = {};
  // The largest magnitude, for each tensor that a norm reads.
  std::map<std::string, float> peaks = {};
};

using Profiler = std::function<StatusOr<ActivationProfile>(const Model&)>;

}  // namespace npuc
