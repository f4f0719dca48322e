
#include "api/exit_code.h"
#include "cli/allocator.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "frontends/hub/snapshot.h"
#include "support/child_job.h"
#include "support/os/process.h"
#include "support/os/supervisor.h"
#include "support/paths.h"
#include "support/system.h"
#include "support/text.h"

namespace npuc::cli {
namespace {

int Finish(const Status& status) {
  if (!status.message().empty())
    Log(StrCat(
        "npuc: ", absl::IsInternal(status) ? "internal error: " : "error: ", status.message()));
  return ExitCodeOf(status);
}

int RunHere(absl::FunctionRef<Status()> work) {
  const Status status = Guarded(work);
  // A library may report a failed allocation as a fault of its input.
  const bool is_misjudged = !status.ok() && !absl::IsUnavailable(status) && HasRunOutOfMemory();
  return Finish(is_misjudged ? SystemFailure("out of memory: ", status.message()) : status);
}

struct Dispatch {
  int operator()(Finished finished) const { return finished.exit_code; }
  int operator()(const auto& arguments) const {
    const Janitor janitor(temp_folder);
    return RunHere([&] { return Run(arguments); });
  }

  // Holds all of the command's temporary files. Empty if it could not be made.
  fs::path temp_folder;
};

// Starts npuc again with the same `words`, and explains an end that the child could not.
int RunInChild(std::string_view activity, const fs::path& temp_folder,
               std::vector<std::string> words) {
  words.insert(words.begin(), {std::string(kChildFlag), PathText(temp_folder)});
  const StatusOr<ProcessEnd> end = RunChild(words, {.takes_interrupts = true});
  if (!end.ok()) return Finish(end.status());
  // The C library ends a process with a code of its own if it has no memory for a thread.
  constexpr int kLastOwnCode = 3;
  if (end->cause == ProcessEnd::Cause::kExit && end->exit_code <= kLastOwnCode)
    return end->exit_code;
  if (end->cause == ProcessEnd::Cause::kInterrupt) {
    Log(StrCat("npuc: ", activity, " was interrupted (", end->description, ")"));
    return end->exit_code;
  }
  return Finish(SystemFailure(
      activity, " died (",
      end->description.empty() ? StrCat("exit code ", end->exit_code) : end->description,
      "): memory ran out, or ONNX Runtime crashed on this model"));
}

// What a command that needs a child is called in messages. ONNX Runtime may crash on a malformed
// model, and the system may kill a run for its memory. Under a limit, the C library may end any
// command in place of failing a call.
std::string_view RiskyActivity(const Command& command) {
  if (std::holds_alternative<Finished>(command)) return "";
  if (std::holds_alternative<ValidateArguments>(command)) return "validation";
  if (std::holds_alternative<EvalArguments>(command)) return "evaluation";
  if (std::holds_alternative<RunArguments>(command) ||
      std::holds_alternative<EncodeArguments>(command))
    return "the run";
  return HasMemoryLimit() ? "the command" : "";
}

// Each file has a bar of its own, which goes when the file is whole.
void ShowDownload(std::string_view file, uint64_t done, uint64_t total) {
  static std::optional<ProgressBar> bar;
  if (!bar) bar.emplace("", ProgressBar::Unit::kBytes);
  bar->SetLabel(StrCat("downloading ", Printable(file)));
  bar->Update(done, total);
  if (done == total) bar.reset();
}

// `argv` is what follows kChildFlag.
int ChildMain(int argc, char** argv) {
  BecomeChild();
  if (argv[0] == kJobFlag)
    return RunHere(
        [&] { return ChildJob::Serve(std::vector<std::string>(argv + 1, argv + argc)); });
  // The folder stands where the program's name does. The janitor removes it, so it must be npuc's.
  const fs::path folder = PathFromText(argv[0]);
  std::error_code ignored;
  const bool is_own = fs::is_empty(folder, ignored) &&
                      fs::equivalent(folder, fs::temp_directory_path(ignored), ignored);
  return std::visit(Dispatch{is_own ? folder : ""}, ParseArguments(argc, argv));
}

int Main(int argc, char** argv) {
  KeepAllocatorLean();
  ReportLackOfMemory();
  PrepareProcess();
  hub::ObserveDownloads({ShowDownload, Log});
  if (argc > 2 && argv[1] == kChildFlag) return ChildMain(argc - 2, argv + 2);
  const Command command = ParseArguments(argc, argv);
  const std::unique_ptr<TempFolder> folder = TempFolder::Create().value_or(nullptr);
  const fs::path temp_folder = folder ? folder->path() : "";
  if (folder)
    SetVariable(ThisSystem() == System::kWindows ? "TMP" : "TMPDIR", PathText(temp_folder));
  const std::string_view activity = RiskyActivity(command);
  return activity.empty() ? std::visit(Dispatch{temp_folder}, command)
                          : RunInChild(activity, temp_folder, {argv + 1, argv + argc});
}

}  // namespace
}  // namespace npuc::cli

// NOLINTNEXTLINE(bugprone-exception-escape): each command is guarded.
int main(int argc, char** argv) { return npuc::cli::Main(argc, argv); }
