#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "support/os/process.h"

namespace npuc {
namespace {

int DescriptorOf(Stream stream) {
  return stream == Stream::kOutput ? STDOUT_FILENO : STDERR_FILENO;
}

}  // namespace

void PrepareProcess() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void SetVariable(const char* name, const std::string& value) {
  value.empty() ? unsetenv(name) : setenv(name, value.c_str(), /*replace=*/1);
}

bool HasMemoryLimit() {
  return std::ranges::any_of(std::array{RLIMIT_AS, RLIMIT_DATA}, [](auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  });
}

void LimitOwnMemory(uint64_t bytes) {
  rlimit limit{};
  getrlimit(RLIMIT_DATA, &limit);
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, bytes);
  setrlimit(RLIMIT_DATA, &limit);
}

bool IsTerminal(Stream stream) { return isatty(DescriptorOf(stream)) != 0; }

bool IsInputRedirected() {
  struct stat input{};
  return fstat(STDIN_FILENO, &input) == 0 && (S_ISFIFO(input.st_mode) || S_ISREG(input.st_mode));
}

int ReadInputByte() { return std::getchar(); }

bool IsPipeClosed() { return errno == EPIPE; }

MutedStream::MutedStream(Stream stream)
    : descriptor_(DescriptorOf(stream)), saved_descriptor_(dup(descriptor_)) {
  if (saved_descriptor_ < 0) return;
  const int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
  if (sink < 0) return;
  std::fflush(nullptr);
  dup2(sink, descriptor_);
  close(sink);
}

MutedStream::~MutedStream() {
  if (saved_descriptor_ < 0) return;
  std::fflush(nullptr);
  dup2(saved_descriptor_, descriptor_);
  close(saved_descriptor_);
}

}  // namespace npuc
