#pragma once

#include <cstdint>

#include "support/status.h"

namespace npuc {

// The text of a UTF-8 file, without a byte order mark and with Unix line ends. An error names the
// first line that is not UTF-8, or that has a NUL, as UTF-16 does.
StatusOr<std::string> DecodeUtf8(std::string_view bytes);

// The bytes of one character.
StatusOr<std::string> EncodeUtf8(uint32_t code_point);

// UTF-8 `text` in Unicode's normal form C, in which a letter and its accent are one character.
StatusOr<std::string> ComposeUnicode(std::string_view text);

}  // namespace npuc
