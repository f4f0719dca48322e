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

std::string ShellWord(std::string_view path, System system) {
  std::string word = StrCat(path.starts_with('-') ? "./" : "", path);
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-./+:@", c);
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  if (system != System::kWindows)
    return StrCat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
  if (word.find_first_of("$`%!\"") == std::string::npos) return StrCat("\"", word, "\"");
  // One shell or the other would expand those within double quotes. Single ones are PowerShell's.
  return StrCat("'", absl::StrReplaceAll(word, {{"'", "''"}}), "'");
}

std::string_view ShellSeparator(System system) {
  return system == System::kWindows ? "    and then:    " : " && ";
}

std::string WindowsArgument(std::string_view argument) {
  std::string quoted = "\"";
  // Backslashes count only before a quote, and there in pairs.
  size_t backslashes = 0;
  for (const char c : argument) {
    if (c == '"') quoted.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    quoted += c;
  }
  return quoted.append(backslashes, '\\') + "\"";
}

std::string ScriptJson(std::string_view json) {
  return absl::StrReplaceAll(json, {{"<", "\\u003c"}});
}

}  // namespace npuc
