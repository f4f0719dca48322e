#include <array>

#include "absl/strings/str_format.h"
#include "support/markup.h"
#include "support/os/api_windows.h"
#include "support/os/supervisor.h"
#include "support/paths.h"

namespace npuc {
namespace {

using Cause = ProcessEnd::Cause;

// Set by Ctrl-C, Ctrl-Break and the closing of the console, while NoteInterrupt() handles them.
HANDLE Interrupt() {
  static HANDLE const event = CreateEventW(nullptr, TRUE, FALSE, nullptr);
  return event;
}

BOOL WINAPI NoteInterrupt(DWORD /*kind*/) { return SetEvent(Interrupt()); }

// The child's job ends it when the job's handle is closed, as by this process's end.
StatusOr<windows::UniqueHandle> Spawn(std::span<const std::string> arguments, bool is_silent,
                                      HANDLE job) {
  const std::string program = PathText(InstalledPath("bin/npuc.exe"));
  std::string line = WindowsArgument(program);
  for (const std::string& each : arguments) absl::StrAppend(&line, " ", WindowsArgument(each));
  std::wstring wide = PathFromText(line).native();
  STARTUPINFOW startup{.cb = sizeof startup, .dwFlags = STARTF_USESTDHANDLES};
  if (!is_silent) {
    startup.hStdInput = GetStdHandle(STD_INPUT_HANDLE);
    startup.hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE);
    startup.hStdError = GetStdHandle(STD_ERROR_HANDLE);
  }
  PROCESS_INFORMATION child{};
  if (!CreateProcessW(PathFromText(program).c_str(), wide.data(), nullptr, nullptr, !is_silent,
                      CREATE_SUSPENDED | (is_silent ? DETACHED_PROCESS : 0), nullptr, nullptr,
                      &startup, &child))
    return SystemFailure(windows::LastError("start", program).message());
  const windows::UniqueHandle thread(child.hThread);
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
  SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
  AssignProcessToJobObject(job, child.hProcess);
  ResumeThread(thread.get());
  return windows::UniqueHandle(child.hProcess);
}

ProcessEnd Wait(HANDLE child, const ChildOptions& options) {
  const std::array events = {Interrupt(), child};
  const DWORD first =
      WaitForMultipleObjects(events.size(), events.data(), FALSE,
                             options.patience ? options.patience->count() * 1000 : INFINITE);
  if (first != WAIT_OBJECT_0 + 1) {
    TerminateProcess(child, STATUS_CONTROL_C_EXIT);
    WaitForSingleObject(child, INFINITE);
    if (first == WAIT_TIMEOUT) return {Cause::kTimeout};
    return {Cause::kInterrupt, static_cast<int>(STATUS_CONTROL_C_EXIT), "Ctrl-C"};
  }
  DWORD code = 0;
  GetExitCodeProcess(child, &code);
  // The code of an exception has a severity in its top bits.
  if (code >> 30 != 0) return {Cause::kCrash, 0, absl::StrFormat("exception 0x%08X", code)};
  return {Cause::kExit, static_cast<int>(code)};
}

}  // namespace

StatusOr<ProcessEnd> RunChild(std::span<const std::string> arguments, const ChildOptions& options) {
  const windows::UniqueHandle job(CreateJobObjectW(nullptr, nullptr));
  ABSL_ASSIGN_OR_RETURN(const windows::UniqueHandle child,
                        Spawn(arguments, options.is_silent, job.get()));
  if (options.takes_interrupts) SetConsoleCtrlHandler(NoteInterrupt, TRUE);
  const ProcessEnd end = Wait(child.get(), options);
  if (options.takes_interrupts) SetConsoleCtrlHandler(NoteInterrupt, FALSE);
  return end;
}

// The parent gets each interrupt too, and ends the child.
void BecomeChild() {
  SetConsoleCtrlHandler([](DWORD) -> BOOL { return TRUE; }, TRUE);
}

struct Janitor::State {
  static BOOL WINAPI RemoveFolder(DWORD /*kind*/) {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
    return FALSE;
  }

  static inline fs::path folder;
};

Janitor::Janitor(const fs::path& folder) {
  State::folder = folder;
  SetConsoleCtrlHandler(State::RemoveFolder, TRUE);
}

Janitor::~Janitor() { SetConsoleCtrlHandler(State::RemoveFolder, FALSE); }

}  // namespace npuc
