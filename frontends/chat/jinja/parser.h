// Parses a chat template with the grammar of Jinja 3.
#pragma once

#include <string_view>

#include "frontends/chat/jinja/syntax.h"
#include "support/status.h"

namespace npuc::jinja {

// `source` has Unix line ends. Syntax that the runtimes lack, such as a < b < c, is parsed into an
// equal form that they have, and added to `faults`. An error names the line.
StatusOr<Block> Parse(std::string_view source, Faults& faults);

// For npuc's own snippets, which are known to parse.
Block ParseSnippet(std::string_view source);
Expr ParseExpression(std::string_view source);

}  // namespace npuc::jinja
