#include "frontends/chat/byte_tokens.h"

#include <absl/strings/escaping.h>

#include <array>

#include "support/utf8.h"

namespace npuc {
namespace {

// The byte for each code point, or -1. A printable character of Latin-1 stands for itself, and the
// other 68 bytes follow from U+0100 on.
constexpr auto kByteOfCodePoint = [] {
  std::array<int16_t, 256 + 68> bytes{};
  bytes.fill(-1);
  size_t next = 256;
  for (int16_t byte = 0; byte < 256; ++byte) {
    const bool is_printable = (byte > ' ' && byte <= '~') || (byte > 0xA0 && byte != 0xAD);
    bytes[is_printable ? byte : next++] = byte;
  }
  return bytes;
}();

}  // namespace

std::optional<std::string> DecodeByteLevel(std::string_view token) {
  std::string bytes;
  for (size_t i = 0; i < token.size(); ++i) {
    // No character of the alphabet takes more than two bytes of UTF-8.
    size_t code = static_cast<uint8_t>(token[i]);
    if (code >= 0x80) {
      if (code >= 0xE0 || ++i == token.size()) return std::nullopt;
      code = (code & 0x1F) << 6 | (token[i] & 0x3F);
    }
    if (code >= kByteOfCodePoint.size() || kByteOfCodePoint[code] < 0) return std::nullopt;
    bytes += static_cast<char>(kByteOfCodePoint[code]);
  }
  return bytes;
}

std::string EncodeByteLevel(std::string_view bytes) {
  static const auto characters = [] {
    std::array<std::string, 256> all;
    for (uint32_t code = 0; code < kByteOfCodePoint.size(); ++code) {
      if (kByteOfCodePoint[code] >= 0) all[kByteOfCodePoint[code]] = EncodeUtf8(code).value();
    }
    return all;
  }();
  std::string token;
  for (const char byte : bytes) token += characters[static_cast<uint8_t>(byte)];
  return token;
}

std::optional<char> FallbackByte(std::string_view token) {
  std::string byte;
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>') ||
      !absl::HexStringToBytes(token.substr(3, 2), &byte))
    return std::nullopt;
  return byte[0];
}

}  // namespace npuc
