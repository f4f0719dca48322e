// Cuts a template into tokens as transformers' Jinja does, with trim_blocks and lstrip_blocks.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/chat/jinja/syntax.h"
#include "support/status.h"

namespace npuc::jinja {

struct Token {
  enum class Kind : uint8_t {
    // Plain text, without the white space that the tags around it take away.
    kText,
    kComment,
    kOutputBegin,
    kStatementBegin,
    kTagEnd,
    kName,
    kString,
    kNumber,
    kSymbol,
    kEnd,
  };

  Kind kind;
  std::string text;
  int line;
};

// The last token is kEnd. Adds to `faults` where a runtime would read other tokens.
StatusOr<std::vector<Token>> Lex(std::string_view source, Faults& faults);

}  // namespace npuc::jinja
