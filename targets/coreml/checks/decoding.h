// Runs a bundle's packages as their caller would: one token after the other.
#pragma once

#include "exec/array.h"
#include "support/half.h"
#include "targets/coreml/packages.h"
#include "validate/prompt.h"

namespace npuc::coreml {

struct Decoding {
  // For each token, the last package's outputs other than its KV caches.
  std::vector<Arrays> steps;
  // In the end: [all layers' channels, positions], for keys and for values.
  std::array<std::vector<float>, 2> caches;
  // The largest size of any operator's result, or the first that fp16 does not hold.
  float peak = 0;
  const Node* peak_node = nullptr;

  bool overflowed() const { return !(peak <= kLargestFp16); }
};

// `rows` has each token's embedding.
StatusOr<Decoding> Decode(const Packages& packages, std::span<const Array> rows,
                          const CompareOptions& options);

// The logits of each token, as [tokens, vocabulary]. No cache outlives its layer.
StatusOr<Array> DecodeLogits(const Packages& packages, std::span<const int64_t> tokens,
                             int threads);

}  // namespace npuc::coreml
