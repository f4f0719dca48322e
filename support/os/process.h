// The state of the whole process: its environment and its standard streams. No other thread may use
// that state while it is changed.
#pragma once

#include <string>

#include "support/system.h"

namespace npuc {

// The first call of a program. A closed pipe or a limit on a file's size then fails the write and
// not the process. On Windows the streams become bytes of UTF-8, and paths may be long.
void PrepareProcess();

// An empty value unsets the variable.
void SetVariable(const char* name, const std::string& value);

// Whether allocations fail beyond some size, as under `ulimit -v`.
bool HasMemoryLimit();
// Makes allocations fail beyond `bytes` in all, where the system has such a limit.
void LimitOwnMemory(uint64_t bytes);

// Whether standard input is a pipe or a file, and so has an end that nobody needs to type.
bool IsInputRedirected();
// The next byte of standard input, or EOF. Typed text is UTF-8.
int ReadInputByte();
// Whether errno, after a failed write to a stream, says that its reader has gone.
bool IsPipeClosed();

// Discards everything that is written to the stream while this object lives.
class MutedStream {
 public:
  explicit MutedStream(Stream stream);
  MutedStream(const MutedStream&) = delete;
  MutedStream& operator=(const MutedStream&) = delete;
  ~MutedStream();

 private:
  int descriptor_;
  int saved_descriptor_;
};

}  // namespace npuc
