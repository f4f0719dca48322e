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

bool IsUtf8(std::string_view text) {
  return utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                            std::ssize(text), /*buffer=*/nullptr, 0, UTF8PROC_STABLE) >= 0;
}

}  // namespace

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

StatusOr<std::string> ComposeUnicode(std::string_view text) {
  utf8proc_uint8_t* composed = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                   &composed, static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  if (size < 0) return BadInput("the text is not UTF-8");
  const absl::Cleanup release = [&] { std::free(composed); };
  return std::string(AsText({composed, static_cast<size_t>(size)}));
}

}  // namespace npuc
