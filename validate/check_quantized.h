// The step from a source to a bundle that npuc has quantized. The quantizer does not run again:
// the weights come from the bundle, so a bundle stays valid when the quantizer changes.
#pragma once

#include "validate/check_prepared.h"
#include "validate/stored_weights.h"

namespace npuc {

// Finds a bundle's weights, given the decoder graph whose tensors they must name.
using WeightFinder = std::function<StoredWeights(const Graph& decoder)>;

// What the bundle must compute.
struct Reference {
  // The source's decoder graph in fp32, with the bundle's weights wherever npuc has quantized.
  Model decoder;
  // Its run, if the bundle is quantized.
  std::optional<Trace> results = {};
};

// Adds the check "constants", and for a quantized bundle the checks "prepare" and "quantize". Gives
// nothing if the bundle's weights are no rounding of the source's.
StatusOr<std::optional<Reference>> FindReference(const Model& bundle, const Manifest& manifest,
                                                 const WeightFinder& find, const Trial& trial,
                                                 Validation& validation, const Runner& run = {});

}  // namespace npuc
