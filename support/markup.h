// Text from a model, made safe to stand in a document.
#pragma once

#include <string>

namespace npuc {

// For content and for quoted attributes.
std::string XmlText(std::string_view text);
// On one line, so that it also fits a table's cell.
std::string MarkdownText(std::string_view text);
// JSON that can stand in a script element of a page.
std::string ScriptJson(std::string_view json);

}  // namespace npuc
