#include "support/supervisor.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "support/process.h"

namespace npuc {
namespace {

// Holds back the child's end and each interrupt that is not ignored, so that sigwait() gets them.
class HeldSignals {
 public:
  HeldSignals() {
    std::signal(SIGCHLD, SIG_DFL);
    sigemptyset(&held_);
    sigaddset(&held_, SIGCHLD);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
      struct sigaction action{};
      sigaction(signal, nullptr, &action);
      if (action.sa_handler != SIG_IGN) sigaddset(&held_, signal);
    }
    sigprocmask(SIG_BLOCK, &held_, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { Release(); }

  void Release() const { sigprocmask(SIG_SETMASK, &before_, nullptr); }

  int Next() const {
    int signal = 0;
    sigwait(&held_, &signal);
    return signal;
  }

 private:
  sigset_t held_{};
  sigset_t before_{};
};

}  // namespace

StatusOr<ProcessEnd> RunSupervised(absl::FunctionRef<int()> work) {
  const HeldSignals signals;

  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) return SystemFailure("cannot start a process: ", std::strerror(errno));
  if (child == 0) {
    // Interrupts stay held in the child: the parent gets them too, and kills the child.
    prctl(PR_SET_PDEATHSIG, SIGKILL);

    const int exit_code = work();
    std::fflush(nullptr);
    _exit(exit_code);
  }

  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    const int signal = signals.Next();
    if (signal == SIGCHLD) continue;
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    return ProcessEnd{.signal = signal, .was_interrupted = true};
  }
  return WIFSIGNALED(status) ? ProcessEnd{.signal = WTERMSIG(status)}
                             : ProcessEnd{.exit_code = WEXITSTATUS(status)};
}

bool HasMemoryLimit() {
  return std::ranges::any_of(std::array{RLIMIT_AS, RLIMIT_DATA}, [](auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  });
}

CommandTempFolder::CommandTempFolder() {
  StatusOr<std::unique_ptr<TempFolder>> folder = TempFolder::Create();
  if (!folder.ok() || pipe2(lifeline_.data(), O_CLOEXEC) != 0) return;
  folder_ = *std::move(folder);
  SetEnvironmentVariable("TMPDIR", folder_->path());
}

CommandTempFolder::~CommandTempFolder() {
  if (!folder_) return;
  SetEnvironmentVariable("TMPDIR", folder_->path().parent_path());
  folder_.reset();
  for (const int end : lifeline_) close(end);
}

int CommandTempFolder::RunWithJanitor(absl::FunctionRef<int()> work) const {
  const pid_t janitor = folder_ ? fork() : -1;
  if (janitor == 0) {
    // It outlives a signal to the process group, and keeps no reader of the streams waiting.
    setsid();
    const auto [read_end, write_end] = lifeline_;
    for (const int descriptor : {write_end, STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
      if (descriptor != read_end) close(descriptor);
    }
    char byte = 0;
    while (read(read_end, &byte, 1) < 0 && errno == EINTR) {
    }
    std::error_code ignored;
    fs::remove_all(folder_->path(), ignored);
    _exit(0);
  }
  const int result = work();
  if (janitor > 0 && kill(janitor, SIGKILL) == 0) waitpid(janitor, nullptr, 0);
  return result;
}

std::string DescribeSignal(int signal) { return strsignal(signal); }

}  // namespace npuc
