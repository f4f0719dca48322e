#pragma once

#include "calibrate/solve/solver.h"
#include "passes/quantize/channel_scales.h"

namespace npuc {

// Chooses the channel scales of the input that `matrices` share. Several rules propose scales, the
// solver rounds a sample of the columns under each, and the least loss wins. Nothing if that is the
// loss without scales.
StatusOr<std::optional<ChannelScales>> ChooseChannelScales(const Solver& solver,
                                                           std::span<const Tensor> matrices,
                                                           const ChannelFold& fold, int threads);

}  // namespace npuc
