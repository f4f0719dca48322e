// Chooses channel scales, after AWQ (arXiv:2306.00978) but with no search.
#pragma once

#include <set>

#include "passes/quantize/activation_profile.h"
#include "passes/quantize/channel_scales.h"

namespace npuc {

// Columns from all over the K x N matrices, each with a mean square of 1.
using ColumnSample = std::vector<std::vector<float>>;
StatusOr<ColumnSample> SampleColumns(std::span<const Tensor> matrices);

// A block's step grows with the mean square m of its weights, and a channel's loss with the
// channel's energy h. The sum of the losses is least for factors of (h / m)^power with a power of
// 1/4; smaller powers are more careful. `leaders` are the ChannelFold's.
ChannelScales ProposeScales(std::span<const float> energies, const ColumnSample& sample,
                            std::span<const int64_t> leaders, double power);

// The outcome of the quick calibration. Both maps are by the names of tensors.
struct Balance {
  std::span<const float> ImportanceOf(const Value& input) const;

  ScalesByTensor channel_scales = {};
  // How much an error in each row counts, for the matrices that multiply the tensor.
  std::map<std::string, std::vector<float>> importance = {};
};

CalibrationRecord QuickRecord(const ActivationProfile& profile);

// Balances the inputs of the nodes in `rounded`, which get few bits, and changes no matrix outside
// `scalable`. The caller folds the scales.
StatusOr<Balance> BalanceChannels(std::span<const Node* const> rounded,
                                  const std::set<const Node*>& scalable,
                                  const ActivationProfile& profile);

// The same for matmuls that get 8 bits, which lose little unless a few channels dwarf the others,
// as those before GPT-2's head do. Only such inputs get scales, and they are powers of two.
StatusOr<ScalesByTensor> BalanceOutliers(const std::set<const Node*>& rounded,
                                         const ActivationProfile& profile);

}  // namespace npuc
