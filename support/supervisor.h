// Runs work that may crash, such as ONNX Runtime on a malformed model, in a process of its own.
#pragma once

#include <absl/functional/function_ref.h>

#include <array>

#include "support/system.h"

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

// Whether allocations fail beyond some size, as under `ulimit -v`.
bool HasMemoryLimit();

// While this object lives, the process and its children keep their temporary files in one folder,
// which goes with the object. If no such folder can be made, the object does nothing.
class CommandTempFolder {
 public:
  CommandTempFolder();
  CommandTempFolder(const CommandTempFolder&) = delete;
  CommandTempFolder& operator=(const CommandTempFolder&) = delete;
  ~CommandTempFolder();

  // Runs `work` in this process. Meanwhile a second process waits to remove the folder, should a
  // signal end all that use it. The caller must have started no threads.
  int RunWithJanitor(absl::FunctionRef<int()> work) const;

 private:
  std::unique_ptr<TempFolder> folder_;
  // A pipe that nothing writes to. Its reader sees the end when the folder's last user is gone.
  std::array<int, 2> lifeline_{};
};

// Such as "Segmentation fault".
std::string DescribeSignal(int signal);

}  // namespace npuc
