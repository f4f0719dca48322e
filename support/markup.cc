#include "support/markup.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "support/status.h"
#include "support/text.h"

namespace npuc {

std::string XmlText(std::string_view text) {
  // XML forbids U+FFFE and U+FFFF, even as character references.
  return absl::StrReplaceAll(Printable(text), {{"&", "&amp;"},
                                               {"<", "&lt;"},
                                               {">", "&gt;"},
                                               {"\"", "&quot;"},
                                               {"\uFFFE", "\uFFFD"},
                                               {"\uFFFF", "\uFFFD"}});
}

std::string MarkdownText(std::string_view text) {
  std::string result;
  for (const char letter : Printable(text)) {
    if (std::string_view("\\`*_[]<>&|~!#$@").find(letter) != std::string_view::npos) result += '\\';
    result += letter == '\n' ? ' ' : letter;
  }
  return result;
}

std::string ShellWord(std::string_view path) {
  std::string word = StrCat(path.starts_with('-') ? "./" : "", path);
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-./+:@", c);
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  return StrCat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
}

std::string ScriptJson(std::string_view json) {
  return absl::StrReplaceAll(json, {{"<", "\\u003c"}});
}

}  // namespace npuc
