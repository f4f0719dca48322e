// Exact dynamic programming over all distinct values would take a second for each matrix. So
// neighbouring values are first gathered in cells of about equal error, a few cells for each
// cluster. Dynamic programming picks the best cluster borders among the cells' borders, and Lloyd's
// iteration then refines them value by value.
#include "targets/coreml/weights/kmeans.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace npuc {
namespace {

constexpr int kLloydSteps = 16;

// Prefix sums over the sorted values. The sums over a range are the difference of two prefixes.
struct Moments {
  double count = 0;
  double sum = 0;
  double squares = 0;

  Moments operator-(const Moments& other) const {
    return {count - other.count, sum - other.sum, squares - other.squares};
  }
  double mean() const { return sum / count; }
  double error() const { return squares - sum * mean(); }
};

using Borders = std::vector<Moments>;

Borders BordersOfValues(std::span<const Occurrences> values) {
  Borders borders(1);
  borders.reserve(values.size() + 1);
  for (const auto [value, count] : values) {
    const Moments before = borders.back();
    const auto times = static_cast<double>(count);
    borders.push_back(
        {before.count + times, before.sum + times * value, before.squares + times * value * value});
  }
  return borders;
}

Borders BordersOfCells(const Borders& all, size_t fewest) {
  // A cell's error goes with the cube of its width. For normal values, this gives about `fewest`.
  double limit = 2 * all.back().error() / std::pow(fewest, 3);
  for (int attempt = 0; attempt < 64 && all.size() > 2 * fewest; ++attempt, limit /= 3) {
    Borders cells(1);
    const auto fits = [&](const Moments& end) { return (end - cells.back()).error() <= limit; };
    // A cell has at least one value, and ends before the first border that is too far.
    for (auto far = all.begin() + 1;
         (far = std::partition_point(far + 1, all.end(), fits)) != all.end();)
      cells.push_back(far[-1]);
    cells.push_back(all.back());
    if (cells.size() > fewest) return cells;
  }
  return all;
}

// The last cluster starts no earlier if there are more clusters, or more cells. That leaves few
// starts to try.
std::vector<double> BestMeans(const Borders& borders, int clusters) {
  const int cells = static_cast<int>(borders.size()) - 1;
  std::vector<std::vector<int>> starts(clusters, std::vector<int>(cells + 1));
  std::vector<double> least(cells + 1);
  for (int end = 1; end <= cells; ++end) least[end] = borders[end].error();
  for (int before = 1; before < clusters; ++before) {
    int latest = cells;
    for (int end = cells; end > before; --end) {
      latest = std::min(latest, end - 1);
      const int earliest = std::clamp(starts[before - 1][end], before, latest);
      least[end] = HUGE_VAL;
      for (int start = latest; start >= earliest; --start) {
        const double error = least[start] + (borders[end] - borders[start]).error();
        if (error >= least[end]) continue;
        least[end] = error;
        latest = start;
      }
      starts[before][end] = latest;
    }
  }
  std::vector<double> means(clusters);
  for (int cluster = clusters - 1, end = cells; cluster >= 0; end = starts[cluster--][end])
    means[cluster] = (borders[end] - borders[starts[cluster][end]]).mean();
  return means;
}

void StepOfLloyd(std::span<const Occurrences> values, const Borders& all,
                 std::vector<double>& means) {
  size_t start = 0;
  for (size_t cluster = 0; cluster < means.size(); ++cluster) {
    const double middle =
        cluster + 1 < means.size() ? std::midpoint(means[cluster], means[cluster + 1]) : HUGE_VAL;
    const size_t end =
        std::ranges::upper_bound(values.subspan(start), middle, {}, &Occurrences::value) -
        values.begin();
    if (end > start) means[cluster] = (all[end] - all[start]).mean();
    start = end;
  }
}

}  // namespace

std::vector<double> ClusterMeans(std::span<const Occurrences> values, int clusters) {
  std::vector<double> means;
  if (std::ssize(values) <= clusters) {
    for (const Occurrences& each : values) means.push_back(each.value);
    return means;
  }
  const Borders all = BordersOfValues(values);
  // The search's time goes with the square of the cells. Half as many add 0.3% to an 8-bit error.
  const size_t cells_per_cluster = clusters > 64 ? 3 : 6;
  means = BestMeans(BordersOfCells(all, cells_per_cluster * clusters), clusters);
  for (int step = 0; step < kLloydSteps; ++step) StepOfLloyd(values, all, means);
  return means;
}

}  // namespace npuc
