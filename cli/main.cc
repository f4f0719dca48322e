#include "api/exit_code.h"
#include "cli/allocator.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "support/supervisor.h"
#include "support/system.h"

namespace npuc::cli {
namespace {

int Finish(const Status& status) {
  if (!status.ok())
    Log(StrCat(
        "npuc: ", absl::IsInternal(status) ? "internal error: " : "error: ", status.message()));
  return ExitCodeOf(status);
}

struct Dispatch {
  int operator()(Finished finished) const { return finished.exit_code; }
  // ONNX Runtime may crash on a malformed model, and the system may kill a run for its memory.
  int operator()(const ValidateArguments& arguments) const {
    const auto run = [&] { return Finish(Guarded([&] { return Run(arguments); })); };
    if (arguments.against.empty()) return run();
    const StatusOr<ProcessEnd> end = RunSupervised(run);
    if (!end.ok()) return Finish(end.status());
    // The C library ends a process with a code of its own if it has no memory for a thread.
    constexpr int kLastOwnCode = 3;
    if (end->signal == 0 && end->exit_code <= kLastOwnCode) return end->exit_code;
    if (end->was_interrupted) {
      Log(StrCat("npuc: validation was interrupted (", DescribeSignal(end->signal), ")"));
      return 128 + end->signal;
    }
    return Finish(SystemFailure(
        "validation died (",
        end->signal == 0 ? StrCat("exit code ", end->exit_code) : DescribeSignal(end->signal),
        "): memory ran out, or ONNX Runtime crashed on this model"));
  }

  template <typename Arguments>
  int operator()(const Arguments& arguments) const {
    return Finish(Guarded([&] { return Run(arguments); }));
  }
};

int Main(int argc, char** argv) {
  KeepAllocatorLean();
  IgnoreWriteSignals();
  return std::visit(Dispatch(), ParseArguments(argc, argv, NPUC_VERSION));
}

}  // namespace
}  // namespace npuc::cli

// NOLINTNEXTLINE(bugprone-exception-escape): each command is guarded.
int main(int argc, char** argv) { return npuc::cli::Main(argc, argv); }
