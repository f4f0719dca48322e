#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace npuc {

// 0 if there are no values. NaN counts as the largest value.
inline float Median(std::vector<float> values) {
  if (values.empty()) return 0;
  std::ranges::replace_if(values, [](float value) { return std::isnan(value); }, HUGE_VALF);
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace npuc
