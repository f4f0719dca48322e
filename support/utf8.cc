#include "support/utf8.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <utf8proc.h>

#include <array>

#include "support/bytes.h"
#include "support/text.h"

namespace npuc {
namespace {

// Takes the first character off `text`.
utf8proc_int32_t TakeCharacter(std::string_view& text) {
  utf8proc_int32_t code = 0;
  text.remove_prefix(std::max<utf8proc_ssize_t>(
      utf8proc_iterate(AsBytes(text).data(), std::ssize(text), &code), 1));
  return code;
}

}  // namespace

bool IsUtf8(std::string_view text) {
  return utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                            std::ssize(text), /*buffer=*/nullptr, 0, UTF8PROC_STABLE) >= 0;
}

StatusOr<std::string> DecodeUtf8(std::string_view bytes) {
  std::string text = absl::StrReplaceAll(WithoutBom(bytes), {{"\r\n", "\n"}, {"\r", "\n"}});
  int64_t number = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    if (!IsUtf8(line))
      return BadInput("line ", number, " is not UTF-8 text; save the file as UTF-8");
    if (line.find('\0') != std::string_view::npos)
      return BadInput("line ", number, " has a NUL character; save the file as UTF-8 without it");
  }
  return text;
}

StatusOr<std::string> EncodeUtf8(uint32_t code_point) {
  const auto code = static_cast<utf8proc_int32_t>(code_point);
  if (code == 0 || !utf8proc_codepoint_valid(code))
    return BadInput("no text can have the character ", code_point);
  std::array<utf8proc_uint8_t, 4> bytes{};
  return std::string(
      AsText({bytes.data(), static_cast<size_t>(utf8proc_encode_char(code, bytes.data()))}));
}

StatusOr<std::string> NormalizeUnicode(std::string_view text, std::string_view form) {
  const int options = UTF8PROC_STABLE |
                      (form.ends_with('c') ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) |
                      (form.starts_with("nfk") ? UTF8PROC_COMPAT : 0);
  utf8proc_uint8_t* normal = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                   &normal, static_cast<utf8proc_option_t>(options));
  if (size < 0) return BadInput("the text is not UTF-8");
  const absl::Cleanup release = [&] { std::free(normal); };
  return std::string(AsText({normal, static_cast<size_t>(size)}));
}

std::string Lowercase(std::string_view text) {
  std::string lower;
  while (!text.empty()) {
    const utf8proc_int32_t code = TakeCharacter(text);
    std::array<utf8proc_uint8_t, 4> bytes{};
    lower += AsText(Bytes(bytes).first(utf8proc_encode_char(utf8proc_tolower(code), bytes.data())));
    // The one letter that becomes two characters.
    if (code == U'\u0130') lower += "\u0307";
  }
  return lower;
}

std::string_view FirstCharacter(std::string_view text) {
  std::string_view rest = text;
  TakeCharacter(rest);
  return text.substr(0, text.size() - rest.size());
}

std::string_view FirstGrapheme(std::string_view text) {
  std::string_view rest = text;
  utf8proc_int32_t state = 0;
  for (utf8proc_int32_t code = TakeCharacter(rest); !rest.empty();) {
    std::string_view further = rest;
    const utf8proc_int32_t next = TakeCharacter(further);
    if (utf8proc_grapheme_break_stateful(std::exchange(code, next), next, &state)) break;
    rest = further;
  }
  return text.substr(0, text.size() - rest.size());
}

}  // namespace npuc
