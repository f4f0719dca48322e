// What each layer, the head and the embedding lose alone.
#pragma once

#include "manifests/manifest.h"
#include "validate/eval/evaluation.h"
#include "validate/prompt.h"
#include "validate/weights/check_matrices.h"

namespace npuc {

// Runs the `exact` decoder graph once for each part, with the `changed` graph's weights in that
// part alone. Gives the largest loss first.
StatusOr<std::vector<PartLoss>> LossesOfParts(const Model& exact, const Model& changed,
                                              const WeightChange& change, const Manifest& manifest,
                                              std::span<const int64_t> tokens,
                                              const CompareOptions& options);

}  // namespace npuc
