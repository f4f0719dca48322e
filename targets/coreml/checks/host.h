// The inputs that a host feeds to the packages, in either form.
#pragma once

#include "exec/logits.h"
#include "targets/coreml/packages.h"

namespace npuc::coreml {

// The inputs of a call for `tokens` tokens from `position` on, all but the tokens themselves.
Arrays FeedsAt(const Packages& packages, int64_t position, int64_t tokens);

// The inputs of a call for one token, whose embedding is `row`.
Arrays FeedsAt(const Packages& packages, int64_t position, Array row);

// A token's row of the embedding table.
StatusOr<Array> EmbeddingOf(const Packages& packages, int64_t token);

// `first`, if any, and then each of `rest`.
std::vector<const Model*> Chained(const Model* first, std::span<const Model> rest);

// Calls the functions as a host does. The decode and the prefill function share their weights.
StatusOr<Executable> ExecutableOf(const Packages& packages, int threads);

}  // namespace npuc::coreml
