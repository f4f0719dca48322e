#include "exec/token_picker.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "frontends/chat/sampling.h"

namespace npuc {

TokenPicker::TokenPicker(const Json& settings, uint64_t seed)
    : settings_(DefaultSampling()), random_(seed) {
  settings_.update(settings);
}

void TokenPicker::Penalize(std::span<float> logits, std::span<const int64_t> history,
                           std::span<const int64_t> ends) const {
  const auto forbid = [&](int64_t token) {
    if (token < std::ssize(logits)) logits[token] = -HUGE_VALF;
  };
  const auto penalty = settings_["repetition_penalty"].get<float>();
  for (const int64_t token : std::set(history.begin(), history.end())) {
    if (token < std::ssize(logits)) logits[token] *= logits[token] < 0 ? penalty : 1 / penalty;
  }
  const auto gram = settings_["no_repeat_ngram_size"].get<int64_t>();
  for (int64_t first = 0; gram > 0 && first + gram <= std::ssize(history); ++first) {
    if (std::ranges::equal(history.subspan(first, gram - 1), history.last(gram - 1)))
      forbid(history[first + gram - 1]);
  }
  if (std::ssize(history) < settings_["min_length"].get<int64_t>())
    std::ranges::for_each(ends, forbid);
}

int64_t TokenPicker::Pick(std::vector<float> logits, std::span<const int64_t> history,
                          std::span<const int64_t> ends) {
  Penalize(logits, history, ends);
  const auto temperature = settings_["temperature"].get<double>();
  auto count = settings_["top_k"].get<int64_t>();
  if (count <= 0 || count > std::ssize(logits)) count = std::ssize(logits);
  if (!settings_["do_sample"].get<bool>() || !(temperature > 0)) count = 1;
  std::vector<int64_t> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partial_sort(order, order.begin() + count, {},
                            [&](int64_t token) { return std::pair(-logits[token], token); });
  if (count == 1) return order[0];

  std::vector<double> sums(count);
  double sum = 0;
  for (int64_t i = 0; i < count; ++i)
    sums[i] = sum += std::exp((logits[order[i]] - logits[order[0]]) / temperature);
  // top_p keeps the fewest tokens whose shares reach it.
  const auto last =
      std::lower_bound(sums.begin(), sums.end() - 1, settings_["top_p"].get<double>() * sum);
  const double drawn = std::uniform_real_distribution<double>(0, *last)(random_);
  return order[std::upper_bound(sums.begin(), last, drawn) - sums.begin()];
}

}  // namespace npuc
