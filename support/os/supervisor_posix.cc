#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <thread>
#include <vector>

#include "support/os/api_posix.h"
#include "support/os/supervisor.h"

namespace npuc {
namespace {

using Cause = ProcessEnd::Cause;

// Holds back the child's end and each interrupt that is not ignored, so that sigwait() gets them.
// They stay held in a child.
class HeldSignals {
 public:
  HeldSignals() {
    sigemptyset(&held_);
    sigaddset(&held_, SIGCHLD);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
      struct sigaction action{};
      sigaction(signal, nullptr, &action);
      if (action.sa_handler != SIG_IGN) sigaddset(&held_, signal);
    }
    // macOS drops a signal whose action is to do nothing, even if it is held.
    std::signal(SIGCHLD, [](int) {});
    sigprocmask(SIG_BLOCK, &held_, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() {
    std::signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_SETMASK, &before_, nullptr);
  }

  int Next() const {
    int signal = 0;
    sigwait(&held_, &signal);
    return signal;
  }

 private:
  sigset_t held_{};
  sigset_t before_{};
};

StatusOr<pid_t> Spawn(std::span<const std::string> arguments, bool is_silent) {
  std::string program = InstalledPath("bin/npuc");
  std::vector<char*> words = {program.data()};
  for (const std::string& each : arguments) words.push_back(const_cast<char*>(each.c_str()));
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = STDIN_FILENO; is_silent && stream <= STDERR_FILENO; ++stream)
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, words[0], &actions, nullptr, words.data(), posix::Environment());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return SystemFailure("cannot start ", program, ": ", std::strerror(error));
  return child;
}

ProcessEnd Kill(pid_t child, ProcessEnd end) {
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  return end;
}

}  // namespace

StatusOr<ProcessEnd> RunChild(std::span<const std::string> arguments, const ChildOptions& options) {
  std::optional<HeldSignals> signals;
  if (options.takes_interrupts) signals.emplace();
  const auto start = std::chrono::steady_clock::now();
  ABSL_ASSIGN_OR_RETURN(const pid_t child, Spawn(arguments, options.is_silent));
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (options.patience && std::chrono::steady_clock::now() - start > *options.patience)
      return Kill(child, {Cause::kTimeout});
    if (!signals) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    } else if (const int signal = signals->Next(); signal != SIGCHLD) {
      return Kill(child, {Cause::kInterrupt, 128 + signal, strsignal(signal)});
    }
  }
  if (WIFSIGNALED(status)) return ProcessEnd{Cause::kCrash, 0, strsignal(WTERMSIG(status))};
  return ProcessEnd{Cause::kExit, WEXITSTATUS(status)};
}

void BecomeChild() { posix::EndWithParent(); }

// A process of its own waits to remove the folder. It only reads and removes, and so may be a fork.
struct Janitor::State {
  pid_t process;
  // The janitor starts work when every copy of this end of a pipe is closed. Children inherit it.
  int lifeline;
};

Janitor::Janitor(const fs::path& folder) {
  std::array<int, 2> ends{};
  if (folder.empty() || pipe(ends.data()) != 0) return;
  const HeldSignals signals;
  state_ = std::make_unique<State>(State{fork(), ends[1]});
  if (state_->process == 0) {
    // It outlives a kill of the process group, and keeps no reader of the streams waiting.
    setsid();
    for (const int descriptor : {ends[1], STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
      if (descriptor != ends[0]) close(descriptor);
    }
    char byte = 0;
    while (read(ends[0], &byte, 1) != 0) {
    }
    std::error_code ignored;
    fs::remove_all(folder, ignored);
    _exit(0);
  }
  close(ends[0]);
}

Janitor::~Janitor() {
  if (!state_) return;
  close(state_->lifeline);
  if (state_->process > 0) waitpid(state_->process, nullptr, 0);
}

}  // namespace npuc
