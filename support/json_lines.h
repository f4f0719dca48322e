// JSON Lines: a text with one JSON value on each line.
#pragma once

#include <absl/functional/function_ref.h>

#include "support/json.h"

namespace npuc {

// Calls `visit` with the value of each line that is not blank. An error names its line.
Status ForEachJsonLine(std::string_view text, absl::FunctionRef<Status(const Json&)> visit);

}  // namespace npuc
