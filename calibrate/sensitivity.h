// Measures what changed weights cost, by running the model with them.
#pragma once

#include <functional>
#include <map>

#include "frontends/source.h"
#include "passes/quantize/calibration.h"

namespace npuc {

// Other fp32 weights for some float matmuls or lookups, by the names of their nodes.
using Variant = std::map<std::string, Tensor>;

struct SensitivityOptions {
  // The most tokens that the model takes.
  int64_t context;
  int threads = 0;
  // Set if the build calibrates thoroughly, and so can afford more tokens.
  Calibrator calibrator = {};
  std::function<void(uint64_t done, uint64_t total)> progress = {};
};

// For each variant, the mean KL divergence from `model`, which is the decoder graph of `source`, on
// a few passages of npuc's own text. A variant's run starts where it first differs.
StatusOr<std::vector<double>> MeasureVariants(const Source& source, const Model& model,
                                              std::span<const Variant> variants,
                                              const SensitivityOptions& options);

}  // namespace npuc
