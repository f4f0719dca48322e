// Rounds weights that share one scale, such as those of an output channel. In 4 bits their values
// are -8 to 7 times the scale, and in 8 bits -127 to 127 times.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace npuc {

float LargestMagnitude(std::span<const float> weights);
double SumOfSquares(std::span<const float> weights);

// The 4-bit scale with about the least squared error, exact in bf16 and fp16. Each weight's error
// counts by its `importance`, or all alike if that is empty. No weight is cut to less than half.
float ChannelScale(std::span<const float> weights, std::span<const float> importance = {});

struct ChannelError {
  void operator+=(const ChannelError& other) {
    squared_error += other.squared_error;
    squared_size += other.squared_size;
  }

  double squared_error;
  double squared_size;
};

// Stores each weight's nearest step, plus 8, in a nibble of `pairs`. 16 must divide their number.
ChannelError RoundChannel(std::span<const float> weights, float scale, uint8_t* pairs);

// Stores each weight's nearest step, which must be within int8. Ties round away from zero.
ChannelError RoundChannelToInt8(std::span<const float> weights, float scale, int8_t* steps);

// The nearest of -8 to 7.
inline float NearestStep(float steps) {
  // Next to 1.5 * 2^23, a sum is rounded to an integer.
  constexpr float kRounder = 0x1.8p23F;
  return std::clamp(steps, -8.0F, 7.0F) + kRounder - kRounder;
}

}  // namespace npuc
