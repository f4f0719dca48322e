#include <iostream>
#include <iterator>

#include "api/exit_code.h"
#include "cli/allocator.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "exec/chat_trial.h"
#include "frontends/hub/snapshot.h"
#include "support/supervisor.h"
#include "support/system.h"
#include "support/text.h"

namespace npuc::cli {
namespace {

int Finish(const Status& status) {
  if (!status.ok())
    Log(StrCat(
        "npuc: ", absl::IsInternal(status) ? "internal error: " : "error: ", status.message()));
  return ExitCodeOf(status);
}

int RunHere(absl::FunctionRef<Status()> command, const CommandTempFolder& folder) {
  return folder.RunWithJanitor([&] {
    const Status status = Guarded(command);
    // A library may report a failed allocation as a fault of its input.
    const bool is_misjudged = !status.ok() && !absl::IsUnavailable(status) && HasRunOutOfMemory();
    return Finish(is_misjudged ? SystemFailure("out of memory: ", status.message()) : status);
  });
}

// ONNX Runtime may crash on a malformed model, and the system may kill a run for its memory.
template <typename Arguments>
int RunInChild(std::string_view activity, const Arguments& arguments) {
  const CommandTempFolder folder;
  const StatusOr<ProcessEnd> end =
      RunSupervised([&] { return RunHere([&] { return Run(arguments); }, folder); });
  if (!end.ok()) return Finish(end.status());
  // The C library ends a process with a code of its own if it has no memory for a thread.
  constexpr int kLastOwnCode = 3;
  if (end->signal == 0 && end->exit_code <= kLastOwnCode) return end->exit_code;
  if (end->was_interrupted) {
    Log(StrCat("npuc: ", activity, " was interrupted (", DescribeSignal(end->signal), ")"));
    return 128 + end->signal;
  }
  return Finish(SystemFailure(
      activity, " died (",
      end->signal == 0 ? StrCat("exit code ", end->exit_code) : DescribeSignal(end->signal),
      "): memory ran out, or ONNX Runtime crashed on this model"));
}

struct Dispatch {
  int operator()(Finished finished) const { return finished.exit_code; }
  int operator()(const ValidateArguments& arguments) const {
    return RunInChild("validation", arguments);
  }
  int operator()(const EvalArguments& arguments) const {
    return RunInChild("evaluation", arguments);
  }
  int operator()(const RunArguments& arguments) const { return RunInChild("the run", arguments); }
  // Under a limit, the C library or ONNX Runtime may end the process in place of failing a call.
  int operator()(const auto& arguments) const {
    return HasMemoryLimit() ? RunInChild("the command", arguments)
                            : RunHere([&] { return Run(arguments); }, CommandTempFolder());
  }
};

// Each file has a bar of its own, which goes when the file is whole.
void ShowDownload(std::string_view file, uint64_t done, uint64_t total) {
  static std::optional<ProgressBar> bar;
  if (!bar) bar.emplace("", ProgressBar::Unit::kBytes);
  bar->SetLabel(StrCat("downloading ", Printable(file)));
  bar->Update(done, total);
  if (done == total) bar.reset();
}

int Main(int argc, char** argv) {
  KeepAllocatorLean();
  ReportLackOfMemory();
  IgnoreWriteSignals();
  if (argc == 2 && argv[1] == kChatTrialCommand) {
    std::cout << ServeChatTrial(std::string(std::istreambuf_iterator<char>(std::cin), {}));
    return 0;
  }
  hub::ObserveDownloads({ShowDownload, Log});
  return std::visit(Dispatch(), ParseArguments(argc, argv));
}

}  // namespace
}  // namespace npuc::cli

// NOLINTNEXTLINE(bugprone-exception-escape): each command is guarded.
int main(int argc, char** argv) { return npuc::cli::Main(argc, argv); }
