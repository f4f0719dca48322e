// Escapes untrusted text, such as a name from a model, for use in a report.
#pragma once

#include <string>

namespace npuc {

// Escapes text for XML or HTML, as element content or as an attribute in double quotes.
std::string XmlText(std::string_view text);
// Escapes text for Markdown. Newlines become spaces, so the result also fits in a table cell.
std::string MarkdownText(std::string_view text);
// A path as one word of a POSIX shell, which no program takes for an option.
std::string ShellWord(std::string_view path);
// Escapes JSON for an HTML <script> element, which a "</script>" in a string would otherwise end.
std::string ScriptJson(std::string_view json);

}  // namespace npuc
