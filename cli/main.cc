#include "cli/commands.h"
#include "cli/terminal.h"
#include "support/system.h"

namespace npuc::cli {
namespace {

enum ExitCode : uint8_t { kDone = 0, kCheckFailed = 1, kBadInput = 2, kSystemFailed = 3 };

int Finish(const Status& status) {
  if (status.ok()) return kDone;
  Log(StrCat(
      "npuc: ", absl::IsInternal(status) ? "internal error: " : "error: ", status.message()));
  if (absl::IsFailedPrecondition(status)) return kCheckFailed;
  return absl::IsInvalidArgument(status) ? kBadInput : kSystemFailed;
}

struct Dispatch {
  int operator()(Finished finished) const { return finished.exit_code; }
  template <typename Arguments>
  int operator()(const Arguments& arguments) const {
    return Finish(Run(arguments));
  }
};

int Main(int argc, char** argv) {
  IgnoreWriteSignals();
  try {
    return std::visit(Dispatch(), ParseArguments(argc, argv, NPUC_VERSION));
  } catch (const std::bad_alloc&) {
    return Finish(SystemFailure("out of memory"));
  } catch (const std::system_error& error) {
    return Finish(SystemFailure(error.what()));
  } catch (const std::exception& error) {
    return Finish(Bug(error.what()));
  }
}

}  // namespace
}  // namespace npuc::cli

int main(int argc, char** argv) { return npuc::cli::Main(argc, argv); }
