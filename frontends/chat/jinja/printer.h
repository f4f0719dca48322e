// Prints a template so that Jinja and the runtimes parse it alike.
#pragma once

#include <string>

#include "frontends/chat/jinja/syntax.h"

namespace npuc::jinja {

// Gives each tag a line of its own, and all text as strings, so no rule of white space applies.
// Adds to `faults` if it needs parentheses that the source does not have.
std::string Print(const Block& block, Faults& faults);

}  // namespace npuc::jinja
