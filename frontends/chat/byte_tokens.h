// The two ways in which a vocabulary spells bytes.
#pragma once

#include <optional>
#include <string>

namespace npuc {

// The bytes of a token in GPT-2's printable alphabet, such as " a" for "Ġa". Nullopt if a
// character is not of that alphabet.
std::optional<std::string> DecodeByteLevel(std::string_view token);
std::string EncodeByteLevel(std::string_view bytes);

// The byte of a SentencePiece token such as "<0x0A>", or nullopt for any other token.
std::optional<char> FallbackByte(std::string_view token);

}  // namespace npuc
