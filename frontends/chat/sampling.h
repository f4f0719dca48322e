// The settings that choose the next token. They have the same names in generation_config.json and
// in the `search` of genai_config.json.
#pragma once

#include "support/json.h"

namespace npuc {

// Every setting, with the value that holds where it is not stated.
const Json& DefaultSampling();

// The settings of `config` that onnxruntime-genai can follow. Warns of any other that would change
// the text. `file` is for the messages.
Json ReadSampling(const Json& config, std::string_view file, std::vector<std::string>& warnings);

// The members of `config` that are settings, as they stand.
Json SamplingIn(const Json& config);

}  // namespace npuc
