#pragma once

#include "support/status.h"

namespace npuc {

// Unicode's white space. PCRE2's \s also takes U+180E.
inline constexpr std::string_view kWhiteSpace = R"(\p{White_Space})";

// The \w of Rust's regex crate, which `tokenizers` uses, as the inside of a class.
inline constexpr std::string_view kWordCharacters =
    R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control})";

// Respells a pattern of tokenizer.json, which is in Oniguruma's Ruby syntax, so that PCRE2 finds
// the same matches. Refuses a construct whose meaning may differ, and a pattern that may match an
// empty text, since OpenVINO stops splitting at the first empty match.
StatusOr<std::string> TranslateOniguruma(std::string_view pattern);

}  // namespace npuc
