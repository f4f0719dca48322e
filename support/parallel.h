#pragma once

#include <absl/functional/function_ref.h>

#include "support/status.h"

namespace npuc {

// Runs job(0) to job(count - 1) on up to `threads` threads; 0 means one thread for each core. Jobs
// start in index order, and a failure stops further jobs from starting. Returns the error of the
// failed job with the lowest index, so the result does not depend on timing.
Status ParallelFor(size_t count, int threads, absl::FunctionRef<Status(size_t)> job);

}  // namespace npuc
