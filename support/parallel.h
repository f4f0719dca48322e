#pragma once

#include <absl/functional/function_ref.h>

#include "support/status.h"

namespace npuc {

// Runs job(0) to job(count - 1) on up to `threads` threads, or on every core for 0. Jobs start in
// order and none starts after one has failed, so the error returned is the same in every run.
Status ParallelFor(size_t count, int threads, absl::FunctionRef<Status(size_t)> job);

}  // namespace npuc
