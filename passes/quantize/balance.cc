#include "passes/quantize/balance.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "passes/utils/matrices.h"
#include "support/statistics.h"
#include "weights/quantize/channel_scale.h"
#include "weights/quantize/int8_rows.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"
#include "weights/views/rows.h"

namespace npuc {
namespace {

// Columns are sampled in runs, since a matrix that is stored row by row takes a read for each row
// of each run.
constexpr int64_t kRuns = 6;
constexpr int64_t kRunColumns = 32;
// A factor is between 1/8 and 8.
constexpr double kMostOctaves = 3;
// A little below the 1/4 that would be best if the energies were exact.
constexpr double kQuickPower = 0.22;

// A channel that the few tokens happen to leave quiet still counts for something. Empty if the
// profile says nothing of the tensor.
std::vector<float> EnergiesOf(const Value& input, const ActivationProfile& profile) {
  const auto seen = profile.mean_squares.find(input.name());
  if (seen == profile.mean_squares.end() || seen->second.empty()) return {};
  std::vector<float> energies = seen->second;
  const float floor = 0.5F * Median(energies) + 1e-9F * std::ranges::max(energies);
  for (float& energy : energies) energy += floor;
  return std::isnormal(floor) ? energies : std::vector<float>();
}

StatusOr<ColumnSample> SampleReaders(const ChannelFold& fold) {
  std::vector<Tensor> matrices;
  for (const Node* reader : fold.readers()) matrices.push_back(MatrixOf(*reader)->floats);
  return Within(SampleColumns(matrices), Describe(*fold.readers()[0]));
}

// The mean square of each channel's weights, times the size of the sample.
std::vector<float> SizesOf(const ColumnSample& sample) {
  std::vector<float> sizes(sample[0].size());
  for (const std::vector<float>& column : sample) {
    std::ranges::transform(column, sizes, sizes.begin(),
                           [](float weight, float sum) { return sum + weight * weight; });
  }
  return sizes;
}

// The energies that the matrices see once the scales are folded.
std::vector<float> Divided(std::vector<float> energies, std::span<const float> factors) {
  std::ranges::transform(energies, factors, energies.begin(),
                         [](float energy, float factor) { return energy / (factor * factor); });
  return energies;
}

// Estimates the squared error of an int8 product, up to a constant. A column's step follows its
// largest weight. A runtime on the CPU also rounds each block of activations by its largest one.
double Int8Loss(const ChannelScales& scales, const std::vector<float>& unscaled,
                ColumnSample sample) {
  // The largest square in a block of normal numbers is about so many times their mean square.
  constexpr double kCrest = 7;
  const std::vector<float> factors = FactorsOf(scales);
  const std::vector<float> energies = Divided(unscaled, factors);
  double steps = 0;
  for (std::vector<float>& column : sample) {
    std::ranges::transform(column, factors, column.begin(), std::multiplies());
    const float largest = LargestMagnitude(column);
    steps += largest * largest;
  }
  double loss = steps * std::reduce(energies.begin(), energies.end(), 0.0);
  const std::vector<float> sizes = SizesOf(sample);
  const int64_t size = Int8BlockSize(std::ssize(sizes));
  for (int64_t first = 0; first < std::ssize(sizes); first += size) {
    const auto block = energies.begin() + first;
    const double peak = std::max<double>(
        *std::max_element(block, block + size),
        kCrest * std::reduce(block, block + size, 0.0) / static_cast<double>(size));
    loss += peak * std::reduce(sizes.begin() + first, sizes.begin() + first + size, 0.0);
  }
  return loss;
}

// Nothing unless scales halve the loss.
std::optional<ChannelScales> ChooseInt8Scales(const std::vector<float>& energies,
                                              const ColumnSample& sample, const ChannelFold& fold) {
  std::optional<ChannelScales> best;
  double least = Int8Loss(ChannelScales(energies.size()), energies, sample) / 2;
  for (const double power : {0.125, 0.25, 0.375}) {
    ChannelScales scales = ProposeScales(energies, sample, fold.leaders(), power);
    for (int8_t& steps : scales)
      steps = static_cast<int8_t>(std::lround(1.0 * steps / kScaleStepsPerOctave) *
                                  kScaleStepsPerOctave);
    if (const double loss = Int8Loss(scales, energies, sample); loss < least) {
      least = loss;
      best = std::move(scales);
    }
  }
  return best;
}

}  // namespace

StatusOr<ColumnSample> SampleColumns(std::span<const Tensor> matrices) {
  ColumnSample sample;
  for (int64_t run = 0; run < kRuns; ++run) {
    const Tensor matrix = CastFinite(matrices[run % matrices.size()], DType::kFloat32);
    const int64_t k = matrix.dims()[0];
    const int64_t count = std::min(kRunColumns, matrix.dims()[1]);
    // Multiples of the golden ratio are spread evenly, however few of them are taken.
    const double place = std::fmod(static_cast<double>(run + 1) * std::numbers::phi, 1);
    const auto left = static_cast<int64_t>(place * static_cast<double>(matrix.dims()[1] - count));
    ABSL_ASSIGN_OR_RETURN(const auto band,
                          ReadElements<float>(Transposed(matrix), left * k, count * k));
    for (auto first = band.begin(); first != band.end(); first += k) {
      std::vector<float>& column = sample.emplace_back(first, first + k);
      const float squares = std::transform_reduce(first, first + k, first, 0.F);
      const float factor =
          std::isnormal(squares) ? std::sqrt(static_cast<float>(k)) / std::sqrt(squares) : 0;
      for (float& weight : column) weight *= factor;
    }
  }
  return sample;
}

ChannelScales ProposeScales(std::span<const float> energies, const ColumnSample& sample,
                            std::span<const int64_t> leaders, double power) {
  const std::vector<float> sizes = SizesOf(sample);
  std::vector<double> shared_energies(leaders.size());
  std::vector<double> shared_sizes(leaders.size(), 1e-30);
  for (size_t i = 0; i < leaders.size(); ++i) {
    shared_energies[leaders[i]] += energies[i];
    shared_sizes[leaders[i]] += sizes[i];
  }
  std::vector<float> octaves;
  for (const int64_t i : leaders)
    octaves.push_back(static_cast<float>(power * std::log2(shared_energies[i] / shared_sizes[i])));
  const double median = Median(octaves);
  ChannelScales scales;
  for (const float own : octaves) {
    scales.push_back(static_cast<int8_t>(
        std::lround(kScaleStepsPerOctave * std::clamp(own - median, -kMostOctaves, kMostOctaves))));
  }
  return scales;
}

std::span<const float> Balance::ImportanceOf(const Value& input) const {
  const auto found = importance.find(input.name());
  return found == importance.end() ? std::span<const float>() : found->second;
}

CalibrationRecord QuickRecord(const ActivationProfile& profile) {
  CalibrationRecord record{.is_quick = true};
  (profile.is_seeded ? record.sampled_tokens : record.own_tokens) = profile.tokens;
  return record;
}

StatusOr<Balance> BalanceChannels(std::span<const Node* const> rounded,
                                  const std::set<const Node*>& scalable,
                                  const ActivationProfile& profile) {
  Balance balance;
  for (const Node* node : rounded) {
    const Value& input = *node->input(0);
    std::vector<float> energies = EnergiesOf(input, profile);
    if (energies.empty() || balance.importance.contains(input.name())) continue;
    const std::optional<ChannelFold> fold = ChannelFold::Of(input);
    if (fold && fold->ChangesOnly(scalable)) {
      ABSL_ASSIGN_OR_RETURN(const ColumnSample sample, SampleReaders(*fold));
      const ChannelScales scales = ProposeScales(energies, sample, fold->leaders(), kQuickPower);
      energies = Divided(std::move(energies), FactorsOf(scales));
      balance.channel_scales[input.name()] = scales;
    }
    balance.importance[input.name()] = std::move(energies);
  }
  return balance;
}

StatusOr<ScalesByTensor> BalanceOutliers(const std::set<const Node*>& rounded,
                                         const ActivationProfile& profile) {
  ScalesByTensor chosen;
  for (const Node* node : rounded) {
    const Value& input = *node->input(0);
    const std::vector<float> energies = EnergiesOf(input, profile);
    const std::optional<ChannelFold> fold = ChannelFold::Of(input);
    if (energies.empty() || !fold || fold->readers()[0] != node || !fold->ChangesOnly(rounded))
      continue;
    ABSL_ASSIGN_OR_RETURN(const ColumnSample sample, SampleReaders(*fold));
    if (std::optional<ChannelScales> scales = ChooseInt8Scales(energies, sample, *fold))
      chosen[input.name()] = *std::move(scales);
  }
  return chosen;
}

}  // namespace npuc
