// A text's logits take tokens times vocabulary floats. Its hidden states are far smaller, and give
// the logits a few rows at a time.
#pragma once

#include <absl/container/flat_hash_set.h>

#include "exec/steps.h"

namespace npuc {

struct CutDecoder {
  static CutDecoder Of(const Model& decoder);

  // The logits of some rows of what LogitsOf() gives for the body.
  StatusOr<Array> Logits(const Array& rows, int64_t first, int64_t count,
                         const RunOptions& options) const;

  // The decoder, with the head's input in place of its logits.
  Model body;
  // Nothing if the logits do not follow from one tensor of open length. The body is then whole.
  std::optional<Model> head = {};
};

// The values that follow from a graph's inputs, unlike its constants.
absl::flat_hash_set<const Value*> VaryingValues(const Graph& graph);

}  // namespace npuc
