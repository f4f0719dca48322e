#include "support/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <vector>

#include "absl/cleanup/cleanup.h"

namespace npuc {
namespace {

// The child's standard input and output are `channel`.
StatusOr<pid_t> Spawn(std::span<const std::string> command, int channel) {
  std::vector<char*> arguments;
  for (const std::string& each : command) arguments.push_back(const_cast<char*>(each.c_str()));
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, channel, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, channel, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return SystemFailure("cannot start ", command[0], ": ", std::strerror(error));
  return child;
}

StatusOr<std::string> Exchange(int channel, std::string_view input, std::chrono::seconds patience) {
  for (ssize_t sent = 0; sent >= 0 && !input.empty();
       input.remove_prefix(std::max<ssize_t>(sent, 0)))
    sent = send(channel, input.data(), input.size(), MSG_NOSIGNAL);
  shutdown(channel, SHUT_WR);
  std::string output;
  for (std::array<char, 1 << 14> buffer{};;) {
    pollfd readable{channel, POLLIN, 0};
    if (poll(&readable, 1, static_cast<int>(patience.count() * 1000)) == 0)
      return CheckFailed("it takes more than ", patience.count(), " s");
    const ssize_t size = read(channel, buffer.data(), buffer.size());
    if (size <= 0) return output;
    output.append(buffer.data(), size);
  }
}

}  // namespace

StatusOr<std::string> RunProgram(std::span<const std::string> command, std::string_view input,
                                 std::chrono::seconds patience) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return SystemFailure("cannot start ", command[0], ": ", std::strerror(errno));
  const absl::Cleanup closer = [&] { close(ends[0]); };
  const StatusOr<pid_t> child = Spawn(command, ends[1]);
  close(ends[1]);
  ABSL_RETURN_IF_ERROR(child.status());
  StatusOr<std::string> output = Exchange(ends[0], input, patience);
  if (!output.ok()) kill(*child, SIGKILL);
  int status = 0;
  waitpid(*child, &status, 0);
  if (!output.ok() || status == 0) return output;
  return CheckFailed("it crashes, or runs out of memory");
}

void LimitOwnMemory(uint64_t bytes) {
  rlimit limit{};
  getrlimit(RLIMIT_DATA, &limit);
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, bytes);
  setrlimit(RLIMIT_DATA, &limit);
}

}  // namespace npuc
