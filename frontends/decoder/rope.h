// Rotary frequencies, and the ways of stretching them over a longer context.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace npuc {

struct Rope {
  // For `rotated` elements of each head.
  static Rope Plain(double base, int64_t rotated);

  void Divide(double divisor);
  void Divide(std::span<const float> divisors);

  // Divides by `factor` the frequencies that turn fewer than `low` times in the original context,
  // keeps those that turn more than `high` times, and blends those between.
  void StretchAsLlama3(double factor, double low, double high, double original_context);

  struct Yarn {
    double factor;
    double base;
    double original_context;
    double fast_turns = 32;
    double slow_turns = 1;
    bool rounds_range = true;
  };
  // The same idea, blended by index. It leaves `scale` alone.
  void StretchAsYarn(const Yarn& yarn);
  static double YarnScale(double factor, double weight = 1);

  // LongRoPE: other divisors once a sequence is longer than `original_context`.
  void Switch(std::span<const float> short_divisors, std::span<const float> long_divisors,
              int64_t original_context);

  // One for each pair.
  std::vector<float> frequencies;
  // Multiplies cosines and sines.
  double scale = 1;
  std::vector<float> long_frequencies = {};
  int64_t longest_short = 0;
};

}  // namespace npuc
