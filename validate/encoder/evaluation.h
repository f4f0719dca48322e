// What an encoder's bundle loses on a user's texts. docs/4-reference/encoders.md defines the
// figures.
#pragma once

#include <span>

#include "validate/result.h"

namespace npuc {

struct EncoderEvaluation {
  int64_t texts = 0;
  std::string text_checksum = {};
  // An embedding model has the first three, and a reranker the last two.
  std::optional<double> least_cosine = {};
  std::optional<double> mean_cosine = {};
  // The texts for which another text is now the nearest.
  std::optional<double> changed_neighbours = {};
  std::optional<double> largest_score_error = {};
  // The share of the pairs of texts with one query whose order has changed.
  std::optional<double> swapped_pairs = {};
  std::optional<CheckResult> expectations = {};
  std::vector<std::string> notes = {};
};

// `expected` and `actual` have a row of `width` for each of two texts or more.
void CompareEmbeddings(std::span<const float> expected, std::span<const float> actual, size_t width,
                       int threads, EncoderEvaluation& evaluation);
// They have a score for each of the `queries`.
void CompareScores(std::span<const float> expected, std::span<const float> actual,
                   std::span<const std::string> queries, EncoderEvaluation& evaluation);

std::string ToJson(const EncoderEvaluation& evaluation);

}  // namespace npuc
