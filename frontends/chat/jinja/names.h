// Which variables a part of a template reads and assigns.
#pragma once

#include "frontends/chat/jinja/syntax.h"

namespace npuc::jinja {

// The variables that a statement's own tag binds: those of a `set`, a loop or a macro's parameters.
Names TargetsOf(const Statement& statement);

// The variables and macros that `block` assigns in its own scope, so not within a loop or a macro.
Names AssignedIn(const Block& block);

// The variables that `block` may read before it assigns them, given that `bound` are assigned.
Names FreeIn(const Block& block, Names bound = {});

// Renames each variable or macro `from`, but no filter, attribute or keyword of a call.
void Rename(std::string_view from, const std::string& to, Expr& expr);
void Rename(std::string_view from, const std::string& to, Block& block);

}  // namespace npuc::jinja
