#include "api/exit_code.h"
#include "cli/commands.h"
#include "cli/terminal.h"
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
  template <typename Arguments>
  int operator()(const Arguments& arguments) const {
    return Finish(Guarded([&] { return Run(arguments); }));
  }
};

int Main(int argc, char** argv) {
  IgnoreWriteSignals();
  return std::visit(Dispatch(), ParseArguments(argc, argv, NPUC_VERSION));
}

}  // namespace
}  // namespace npuc::cli

// NOLINTNEXTLINE(bugprone-exception-escape): each command is guarded.
int main(int argc, char** argv) { return npuc::cli::Main(argc, argv); }
