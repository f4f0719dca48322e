// What one short run of the float model shows of its activations.
#pragma once

#include <functional>
#include <map>
#include <span>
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

// What a tensor held in a run.
struct ObservedRange {
  float least = 0;
  float greatest = 0;
  // The median over the tokens of the root mean square.
  float typical = 0;
};

// Runs the model on varied texts, and gives the range of each tensor that is named.
using RangeMeter = std::function<StatusOr<std::map<std::string, ObservedRange>>(
    const Model&, std::span<const std::string> names)>;

using Profiler = std::function<StatusOr<ActivationProfile>(const Model&)>;

}  // namespace npuc
