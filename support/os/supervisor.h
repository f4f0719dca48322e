// Starts npuc again, for work that may crash, such as ONNX Runtime on a malformed model.
#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>

#include "support/system.h"

namespace npuc {

struct ProcessEnd {
  enum class Cause : uint8_t { kExit, kCrash, kInterrupt, kTimeout };

  Cause cause = Cause::kExit;
  // After an interrupt, the code that the system's shells expect of that.
  int exit_code = 0;
  // Of a crash or an interrupt, such as "Segmentation fault".
  std::string description = {};
};

struct ChildOptions {
  // Whether the child gets no standard streams. Otherwise it has this process's.
  bool is_silent = false;
  // Whether Ctrl-C and its like end just the child, and so this call. The caller must then have
  // started no threads. Otherwise they end this process, and the child with it.
  bool takes_interrupts = false;
  std::optional<std::chrono::seconds> patience = {};
};

// Runs the installation's npuc with `arguments`, and waits. The child never outlives this process.
StatusOr<ProcessEnd> RunChild(std::span<const std::string> arguments, const ChildOptions& options);

// A process that RunChild() has started calls this first.
void BecomeChild();

// While this object lives, `folder` is removed when the process and its children end, however they
// do; on Windows, unless they are killed. The caller must have started no threads.
class Janitor {
 public:
  explicit Janitor(const fs::path& folder);
  Janitor(const Janitor&) = delete;
  Janitor& operator=(const Janitor&) = delete;
  ~Janitor();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace npuc
