#include "validate/encoder/evaluation.h"

#include <cmath>
#include <numeric>

#include "support/json.h"
#include "support/parallel.h"
#include "validate/encoder/comparison.h"

namespace npuc {
namespace {

class UnitRows {
 public:
  UnitRows(std::span<const float> rows, size_t width)
      : elements_(rows.begin(), rows.end()), width_(width) {
    for (size_t row = 0; row < size(); ++row) {
      const float length = std::max(std::sqrt(Dot(row, row)), 1e-30F);
      for (float& element : std::span(elements_).subspan(row * width, width)) element /= length;
    }
  }

  size_t size() const { return elements_.size() / width_; }

  float Dot(size_t a, size_t b) const {
    const float* first = &elements_[a * width_];
    return std::transform_reduce(first, first + width_, &elements_[b * width_], 0.F);
  }

  size_t NearestTo(size_t row) const {
    std::pair<float, size_t> best = {-HUGE_VALF, row};
    for (size_t other = 0; other < size(); ++other) {
      if (other != row) best = std::max(best, {Dot(row, other), other});
    }
    return best.second;
  }

 private:
  std::vector<float> elements_;
  size_t width_;
};

}  // namespace

void CompareEmbeddings(std::span<const float> expected, std::span<const float> actual, size_t width,
                       int threads, EncoderEvaluation& evaluation) {
  // Copies of one text are equally near, but for the order of sums.
  constexpr float kTie = 1e-6F;
  const UnitRows before(expected, width);
  const UnitRows after(actual, width);
  std::vector<double> cosines(before.size());
  std::vector<int> has_changed(before.size());
  ParallelFor(before.size(), threads, [&](size_t row) {
    cosines[row] = Cosine(expected.subspan(row * width, width), actual.subspan(row * width, width));
    has_changed[row] =
        before.Dot(row, before.NearestTo(row)) - before.Dot(row, after.NearestTo(row)) > kTie;
    return OkStatus();
  }).IgnoreError();
  evaluation.least_cosine = std::ranges::min(cosines);
  evaluation.mean_cosine =
      std::reduce(cosines.begin(), cosines.end()) / static_cast<double>(cosines.size());
  evaluation.changed_neighbours = std::reduce(has_changed.begin(), has_changed.end());
}

void CompareScores(std::span<const float> expected, std::span<const float> actual,
                   std::span<const std::string> queries, EncoderEvaluation& evaluation) {
  std::map<std::string_view, std::vector<size_t>> earlier;
  double largest = 0;
  double pairs = 0;
  double swapped = 0;
  for (size_t i = 0; i < queries.size(); ++i) {
    largest = std::max<double>(largest, std::abs(actual[i] - expected[i]));
    for (const size_t j : earlier[queries[i]]) {
      ++pairs;
      swapped += (expected[i] - expected[j]) * (actual[i] - actual[j]) < 0 ? 1 : 0;
    }
    earlier[queries[i]].push_back(i);
  }
  evaluation.largest_score_error = largest;
  evaluation.swapped_pairs = swapped / std::max(pairs, 1.0);
}

std::string ToJson(const EncoderEvaluation& evaluation) {
  const std::optional<CheckResult>& check = evaluation.expectations;
  Json json = {{"format_version", 1},
               {"ok", !check || check->failures.empty()},
               {"texts", evaluation.texts},
               {"text_checksum", evaluation.text_checksum}};
  for (const auto& [key, figure] : {std::pair{"least_cosine", evaluation.least_cosine},
                                    {"mean_cosine", evaluation.mean_cosine},
                                    {"largest_score_error", evaluation.largest_score_error},
                                    {"swapped_pairs", evaluation.swapped_pairs}}) {
    if (figure) json[key] = *figure;
  }
  if (evaluation.changed_neighbours)
    json["changed_neighbours"] = std::llround(*evaluation.changed_neighbours);
  json["failures"] = Json::array();
  for (const Failure& failure : check ? check->failures : std::vector<Failure>())
    json["failures"].push_back(ToString(failure));
  json["notes"] = evaluation.notes;
  return DumpJson(json);
}

}  // namespace npuc
