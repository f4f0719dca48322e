#pragma once

#include "frontends/tokenizer/added_tokens.h"
#include "targets/openvino/tokenizer/pipelines.h"

namespace npuc::openvino {

// Lowers the `decoder` of tokenizer.json. Its steps on single tokens are applied to the table here,
// and only its steps on the joined text are left to the IR. Throws Json::exception for a malformed
// step.
StatusOr<DetokenizerPipeline> LowerDecoder(const Json& settings,
                                           std::vector<std::string> vocabulary,
                                           std::span<const AddedToken> added_tokens);

}  // namespace npuc::openvino
