// The filters, tests, methods and functions that every runtime has.
#pragma once

#include <string_view>

#include "frontends/chat/jinja/syntax.h"

namespace npuc::jinja {

// A variable that nothing assigns.
inline constexpr const char* kUndefinedName = "npuc_undefined";

// Whether the runtimes have this use of a filter, test, method, function, operator or attribute of
// `loop`. True for any other expression.
bool IsBuiltIn(const Expr& expr);

// Whether a runtime has a meaning of its own for a variable of this name.
bool IsReserved(std::string_view name);

}  // namespace npuc::jinja
