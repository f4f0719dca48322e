// The tokens that are looked for in a text before it is split into words.
#pragma once

#include "frontends/tokenizer/tokenizer_json.h"

namespace npuc {

// In descending order of their texts' lengths. Throws Json::exception for a malformed entry.
StatusOr<std::vector<AddedToken>> ReadAddedTokens(const Json& settings,
                                                  std::span<const TextStep> normalizer);

// Gives the step that comes before the normalizer.
TextStep FindRawTokens(std::span<const AddedToken> tokens);
// Gives the step that comes after the normalizer. It also drops empty pieces.
TextStep FindNormalizedTokens(std::span<const AddedToken> tokens);

}  // namespace npuc
