// The frequencies of a rotary position embedding (RoPE), and the ways to scale them for a longer
// context.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace npuc {

struct Rope {
  // Unscaled frequencies, base^(-2i / rotated), to rotate the first `rotated` elements of each
  // head.
  static Rope Plain(double base, int64_t rotated);

  // Divides the frequencies: all by the same number, or each by its own.
  void Divide(double divisor);
  void Divide(std::span<const float> divisors);

  // Llama 3's scaling. A frequency that makes fewer than `low` turns in the original context is
  // divided by `factor`. Above `high` turns it is kept, and in between it is interpolated.
  void StretchAsLlama3(double factor, double low, double high, double original_context);

  struct Yarn {
    double factor;
    double base;
    double original_context;
    // beta_fast, beta_slow and truncate in config.json.
    double fast_turns = 32;
    double slow_turns = 1;
    bool rounds_range = true;
  };
  // YaRN's scaling: like Llama 3's, but interpolated by the frequency's index. Does not set
  // `scale`.
  void StretchAsYarn(const Yarn& yarn);
  // YaRN's value for `scale`. `weight` is mscale in config.json.
  static double YarnScale(double factor, double weight = 1);

  // LongRoPE: uses `short_divisors` for a sequence of up to `original_context` tokens, and
  // `long_divisors` for a longer sequence.
  void Switch(std::span<const float> short_divisors, std::span<const float> long_divisors,
              int64_t original_context);

  // In radians per position, for each pair of elements that rotate together.
  std::vector<float> frequencies;
  // Multiplies cosines and sines.
  double scale = 1;
  // LongRoPE only: the frequencies for sequences of more than `longest_short` tokens.
  std::vector<float> long_frequencies = {};
  int64_t longest_short = 0;
};

}  // namespace npuc
