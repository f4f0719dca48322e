// What a caller of the packages feeds them and takes from them, in either form.
#pragma once

#include "exec/predictor.h"
#include "targets/coreml/checks/to_onnx.h"
#include "targets/coreml/packages.h"

namespace npuc::coreml {

// A token's row of the embedding table.
StatusOr<Array> EmbeddingOf(const Packages& packages, int64_t token);

// The inputs of a call for the hidden states `rows`, of which the first is at `position`.
Arrays FeedsFor(const Packages& packages, int64_t position, Array rows);

// The caches of a new sequence.
std::vector<State> EmptyCaches(const Emulation& emulation);

// From the results of a call, the hidden states for the next package.
Array TakeRows(const Packages& packages, Arrays& results);

// From the results of the last package, [1, 1, vocabulary]. Fails if a head's padding could be
// taken for a token.
StatusOr<Array> TakeLogits(const Packages& packages, Arrays& results);

// Decodes one token at a time, so that the weights are in memory once.
StatusOr<std::unique_ptr<Predictor>> StartPackages(const Packages& packages, int threads);

}  // namespace npuc::coreml
