// Runs work that may crash, such as ONNX Runtime on a malformed model, in a process of its own.
#pragma once

#include <absl/functional/function_ref.h>

#include "support/status.h"

namespace npuc {

struct ProcessEnd {
  int exit_code = 0;
  // The signal that killed the child, or 0.
  int signal = 0;
  // Whether that signal was sent to stop this program, as Ctrl-C does.
  bool was_interrupted = false;
};

// Runs `work` in a child process, whose exit code is the result of `work`. The caller must have
// started no threads.
StatusOr<ProcessEnd> RunSupervised(absl::FunctionRef<int()> work);

// Such as "Segmentation fault".
std::string DescribeSignal(int signal);

}  // namespace npuc
