#include "frontends/decoder/rope.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

namespace npuc {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

// Interpolates between `frequency / factor`, where `kept` is 0, and `frequency`, where it is 1.
float Blend(float frequency, double factor, double kept) {
  kept = std::clamp(kept, 0.0, 1.0);
  return static_cast<float>(frequency * (kept + (1 - kept) / factor));
}

}  // namespace

Rope Rope::Plain(double base, int64_t rotated) {
  Rope rope;
  for (int64_t i = 0; i + 1 < rotated; i += 2) {
    // Rounds to fp32 at each step, as the model did in training.
    const float exponent = static_cast<float>(i) / static_cast<float>(rotated);
    rope.frequencies.push_back(1 / static_cast<float>(std::pow(base, exponent)));
  }
  return rope;
}

void Rope::Divide(double divisor) {
  Divide(std::vector(frequencies.size(), static_cast<float>(divisor)));
}

void Rope::Divide(std::span<const float> divisors) {
  std::ranges::transform(frequencies, divisors, frequencies.begin(), std::divides());
}

void Rope::StretchAsLlama3(double factor, double low, double high, double original_context) {
  for (float& frequency : frequencies) {
    const double turns = original_context * frequency / kTurn;
    frequency = Blend(frequency, factor,
                      turns <= low    ? 0
                      : turns >= high ? 1
                                      : (turns - low) / (high - low));
  }
}

void Rope::StretchAsYarn(const Yarn& yarn) {
  const auto pairs = static_cast<double>(frequencies.size());
  // The index of the frequency that makes `turns` turns in the original context.
  const auto index_of = [&](double turns) {
    return pairs * std::log(yarn.original_context / (turns * kTurn)) / std::log(yarn.base);
  };
  const double fast = index_of(yarn.fast_turns);
  const double slow = index_of(yarn.slow_turns);
  const double first = std::max(yarn.rounds_range ? std::floor(fast) : fast, 0.0);
  const double last = std::min(yarn.rounds_range ? std::ceil(slow) : slow, 2 * pairs - 1);
  double index = 0;
  for (float& frequency : frequencies) {
    frequency = Blend(frequency, yarn.factor,
                      1 - (index++ - first) / (last == first ? 0.001 : last - first));
  }
}

double Rope::YarnScale(double factor, double weight) {
  return factor <= 1 ? 1 : 1 + 0.1 * weight * std::log(factor);
}

void Rope::Switch(std::span<const float> short_divisors, std::span<const float> long_divisors,
                  int64_t original_context) {
  Rope far = *this;
  far.Divide(long_divisors);
  Divide(short_divisors);
  long_frequencies = std::move(far.frequencies);
  longest_short = original_context;
}

}  // namespace npuc
