#include "support/os/api_windows.h"

// winternl.h needs the types of windows.h.
#include <fcntl.h>
#include <io.h>
#include <winternl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <deque>

#include "support/os/process.h"
#include "support/paths.h"

namespace npuc {
namespace {

int DescriptorOf(Stream stream) { return _fileno(stream == Stream::kOutput ? stdout : stderr); }

// _isatty() is true of NUL too.
bool IsConsole(DWORD stream) {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(stream), &mode);
}

// A manifest allows long paths only if the machine's policy does too. The bit that both lead to is
// in the process's own environment block, where Go's runtime sets it as well.
void AllowLongPaths() {
  constexpr size_t kBitField = 3;
  constexpr uint8_t kIsLongPathAware = 0x80;
  reinterpret_cast<uint8_t*>(NtCurrentTeb()->ProcessEnvironmentBlock)[kBitField] |=
      kIsLongPathAware;
}

void PrepareConsole() {
  // The code page is the console's, and would outlast npuc.
  static const UINT before = GetConsoleOutputCP();
  if (SetConsoleOutputCP(CP_UTF8)) std::atexit([] { SetConsoleOutputCP(before); });
  for (const DWORD stream : {STD_OUTPUT_HANDLE, STD_ERROR_HANDLE}) {
    if (DWORD mode = 0; GetConsoleMode(GetStdHandle(stream), &mode))
      SetConsoleMode(GetStdHandle(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
}

// A typed line as UTF-8. Empty at the end, which is Ctrl-Z or Ctrl-D at the start of a line.
std::string ReadConsoleLine() {
  std::wstring line;
  std::array<wchar_t, 4096> buffer{};
  for (DWORD count = 0; !line.ends_with(L'\n') &&
                        ReadConsoleW(GetStdHandle(STD_INPUT_HANDLE), buffer.data(), buffer.size(),
                                     &count, nullptr) &&
                        count > 0;)
    line.append(buffer.data(), count);
  if (line.starts_with(L'\x1A') || line.starts_with(L'\x04')) return "";
  std::string text(3 * line.size(), '\0');
  text.resize(WideCharToMultiByte(CP_UTF8, 0, line.data(), line.size(), text.data(), text.size(),
                                  nullptr, nullptr));
  return text;
}

}  // namespace

void PrepareProcess() {
  AllowLongPaths();
  PrepareConsole();
  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  // A crash shows no dialog, and abort() does not exit with 3, which is one of npuc's own codes.
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  std::signal(SIGABRT, [](int) { TerminateProcess(GetCurrentProcess(), STATUS_FATAL_APP_EXIT); });
}

void SetVariable(const char* name, const std::string& value) { _putenv_s(name, value.c_str()); }

bool HasMemoryLimit() { return false; }

void LimitOwnMemory(uint64_t bytes) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_PROCESS_MEMORY;
  limits.ProcessMemoryLimit = bytes;
  const windows::UniqueHandle job(CreateJobObjectW(nullptr, nullptr));
  SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
  AssignProcessToJobObject(job.get(), GetCurrentProcess());
}

bool IsTerminal(Stream stream) {
  return IsConsole(stream == Stream::kOutput ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
}

bool IsInputRedirected() {
  const DWORD type = GetFileType(GetStdHandle(STD_INPUT_HANDLE));
  return type == FILE_TYPE_PIPE || type == FILE_TYPE_DISK;
}

int ReadInputByte() {
  static const bool is_typed = IsConsole(STD_INPUT_HANDLE);
  if (!is_typed) return std::getchar();
  static std::deque<char> pending;
  if (pending.empty()) std::ranges::copy(ReadConsoleLine(), std::back_inserter(pending));
  if (pending.empty()) return EOF;
  const auto byte = static_cast<uint8_t>(pending.front());
  pending.pop_front();
  return byte;
}

bool IsPipeClosed() { return errno == EPIPE || errno == EINVAL; }

MutedStream::MutedStream(Stream stream)
    : descriptor_(DescriptorOf(stream)), saved_descriptor_(_dup(descriptor_)) {
  if (saved_descriptor_ < 0) return;
  const int sink = _open("NUL", _O_WRONLY);
  if (sink < 0) return;
  std::fflush(nullptr);
  _dup2(sink, descriptor_);
  _close(sink);
}

MutedStream::~MutedStream() {
  if (saved_descriptor_ < 0) return;
  std::fflush(nullptr);
  _dup2(saved_descriptor_, descriptor_);
  _close(saved_descriptor_);
}

}  // namespace npuc
