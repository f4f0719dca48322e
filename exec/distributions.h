// Compares the next-token distributions that two rows of logits stand for.
#pragma once

#include <span>

namespace npuc {

struct Divergence {
  // KL(expected || actual), in nats.
  double kl = 0;
  bool agrees_on_top1 = false;
  // A token's log-probability is its logit less the row's total.
  double expected_total = 0;
  double actual_total = 0;
};

// The rows have the same length, which is not 0.
Divergence CompareDistributions(std::span<const float> expected, std::span<const float> actual);

}  // namespace npuc
