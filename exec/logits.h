// The logits of every position of a text.
#pragma once

#include "exec/generation.h"

namespace npuc {

// Whether the graph computes logits from token ids, and needs no input that would be made up.
bool MapsTokensToLogits(const Graph& graph);

// Takes the tokens through the model, starting with an empty KV cache, and gives [tokens,
// vocabulary] in the model's own type. A model that gives only its last position's logits runs one
// token at a time. `chunk` is a Prompt's.
StatusOr<Array> LogitsOf(const Model& model, std::span<const int64_t> tokens, RunOptions options,
                         size_t chunk = 0);

// The rows of the value `name` in all steps of a run, as one matrix.
Array JoinSteps(Trace trace, const std::string& name);

}  // namespace npuc
