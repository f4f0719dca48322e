// Lowers the normalizer and the pre-tokenizer of tokenizer.json. An error names the step. A key
// that is missing or of the wrong type throws Json::exception.
#pragma once

#include "frontends/tokenizer/pipeline.h"
#include "support/json.h"

namespace npuc {

// Calls `visit` with each step under `key` and its type, in order. A Sequence, which holds its
// steps under `list_key`, is taken apart.
Status ForEachStep(const Json& settings, std::string_view key, std::string_view list_key,
                   const std::function<Status(const Json& step, const std::string& type)>& visit);

// The error for a type of step that npuc does not have.
Status UnsupportedStep();

StatusOr<std::vector<TextStep>> LowerNormalizer(const Json& settings);
StatusOr<std::vector<TextStep>> LowerPreTokenizer(const Json& settings);

// A Replace step of a normalizer or of a decoder.
StatusOr<TextStep> LowerReplace(const Json& step);

// A Metaspace step's "always", "first" or "never", in the present spelling or the older one.
std::string PrependScheme(const Json& step);

}  // namespace npuc
