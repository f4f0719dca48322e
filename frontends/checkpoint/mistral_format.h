// Mistral's own format, params.json with consolidated.safetensors, in the terms of transformers.
#pragma once

#include "frontends/keys.h"
#include "frontends/stored_tensors.h"

namespace npuc {

inline constexpr std::string_view kMistralParamsFile = "params.json";

bool HasMistralsNames(const StoredTensors& tensors);

// The name of the same tensor in transformers. The rows of Q and K differ too: Mistral rotates
// adjacent pairs.
std::string FromMistralsName(std::string_view name);

// The config.json that says the same as `params`. `context` serves if params.json states none.
// Errors are recorded in the status of `params`.
Keys ConfigOfParams(const Keys& params, std::optional<int64_t> context);

}  // namespace npuc
