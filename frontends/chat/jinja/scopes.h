// Gives the runtimes Jinja's scopes.
#pragma once

#include "frontends/chat/jinja/syntax.h"

namespace npuc::jinja {

// In the runtimes, a loop's variable also overwrites the one outside, an iteration sees what the
// last one assigned, a macro's variables are global, and a variable hides the filter of its name.
// Renames and resets variables so that none of this shows.
void SeparateScopes(Block& block, Faults& faults);

}  // namespace npuc::jinja
