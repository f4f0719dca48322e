// Changes to the state of the whole process, for a library that has no other way to be configured.
// No other thread may use that state meanwhile.
#pragma once

#include <string>

#include "support/system.h"

namespace npuc {

void SetEnvironmentVariable(const char* name, const std::string& value);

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
