// Measures on a text how far a model's next-token distributions are from its source's.
#pragma once

#include <cmath>

#include "exec/cut_decoder.h"

namespace npuc {

// A window of a text, taken through a decoder's body.
struct HiddenStates {
  const CutDecoder* decoder;
  Array rows;
  // For the head.
  RunOptions options;
};

// Adds up the figures of a text, one window at a time.
class TextLoss {
 public:
  // Adds to each of `losses` what the same place of `actual` loses against `expected`.
  static Status Add(std::span<const int64_t> tokens, const HiddenStates& expected,
                    std::span<const HiddenStates> actual, std::span<TextLoss> losses);

  double kl_divergence() const { return divergence_ / positions_; }
  double top1_agreement() const { return agreements_ / positions_; }
  double perplexity() const { return std::exp(surprise_ / predictions_); }
  double source_perplexity() const { return std::exp(source_surprise_ / predictions_); }

 private:
  // `tokens` go from the first row to the window's end.
  Status AddRows(std::span<const int64_t> tokens, const Array& expected, const Array& actual,
                 int threads);

  double positions_ = 0;
  double divergence_ = 0;
  double agreements_ = 0;
  // The positions whose next token is in their window, and the sums of -log p of that token.
  double predictions_ = 0;
  double surprise_ = 0;
  double source_surprise_ = 0;
};

}  // namespace npuc
