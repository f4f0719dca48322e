// Escapes untrusted text, such as a name from a model, for use in a report.
#pragma once

#include <string>

#include "support/system.h"

namespace npuc {

// Escapes text for XML or HTML, as element content or as an attribute in double quotes.
std::string XmlText(std::string_view text);
// Escapes text for Markdown. Newlines become spaces, so the result also fits in a table cell.
std::string MarkdownText(std::string_view text);
// A path as one word of a POSIX shell, which no program takes for an option.
std::string ShellWord(std::string_view path, System system = ThisSystem());

// Stands between two commands that a user may paste. cmd and PowerShell 5 have no separator in
// common.
std::string_view ShellSeparator(System system = ThisSystem());

// One argument in a command line of Windows, as a C program splits that.
std::string WindowsArgument(std::string_view argument);
// Escapes JSON for an HTML <script> element, which a "</script>" in a string would otherwise end.
std::string ScriptJson(std::string_view json);

}  // namespace npuc
