// Picks the next token from logits, as transformers does.
#pragma once

#include <random>
#include <span>

#include "support/json.h"

namespace npuc {

class TokenPicker {
 public:
  // `settings` are a ChatSetup's `sampling`.
  TokenPicker(const Json& settings, uint64_t seed);

  // `history` is the whole sequence so far, and `ends` are the tokens that end an answer.
  int64_t Pick(std::vector<float> logits, std::span<const int64_t> history,
               std::span<const int64_t> ends);

 private:
  void Penalize(std::span<float> logits, std::span<const int64_t> history,
                std::span<const int64_t> ends) const;

  Json settings_;
  std::mt19937_64 random_;
};

}  // namespace npuc
