#pragma once

#include <absl/functional/function_ref.h>

#include "support/status.h"

namespace npuc {

// 0 done, 1 a check failed, 2 bad input, 3 the system failed.
int ExitCodeOf(const Status& status);

// Runs the command, and turns an exception from the standard library into an error status.
Status Guarded(absl::FunctionRef<Status()> command);

}  // namespace npuc
