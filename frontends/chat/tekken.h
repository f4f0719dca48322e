// Reads the tokenizer of Mistral's own format.
#pragma once

#include <string_view>

#include "frontends/chat/vocabulary.h"

namespace npuc {

inline constexpr const char* kTekkenFile = "tekken.json";

StatusOr<Vocabulary> ReadTekken(std::string_view text);

}  // namespace npuc
