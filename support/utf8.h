#pragma once

#include <cstdint>

#include "support/status.h"

namespace npuc {

// The text of a UTF-8 file, without a byte order mark and with Unix line ends. An error names the
// first line that is not UTF-8, or that has a NUL, as UTF-16 does.
StatusOr<std::string> DecodeUtf8(std::string_view bytes);

// The bytes of one character.
StatusOr<std::string> EncodeUtf8(uint32_t code_point);

bool IsUtf8(std::string_view text);

// UTF-8 `text` in a normal form of Unicode: "nfc", in which a letter and its accent are one
// character, "nfd", "nfkc" or "nfkd".
StatusOr<std::string> NormalizeUnicode(std::string_view text, std::string_view form);

// These take valid UTF-8.

// Each character in lower case, whatever its neighbours.
std::string Lowercase(std::string_view text);
// The first character of a text that is not empty, and the same with the marks that join it.
std::string_view FirstCharacter(std::string_view text);
std::string_view FirstGrapheme(std::string_view text);

}  // namespace npuc
