#include "support/supervisor.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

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

std::string DescribeSignal(int signal) { return strsignal(signal); }

}  // namespace npuc
