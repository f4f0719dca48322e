// Changes to the state of the whole process, for a library that has no other way to be configured.
// No other thread may use that state meanwhile.
#pragma once

#include <string>

namespace npuc {

void SetEnvironmentVariable(const char* name, const std::string& value);

// Discards everything that is written to standard error while this object lives.
class MutedErrors {
 public:
  MutedErrors();
  MutedErrors(const MutedErrors&) = delete;
  MutedErrors& operator=(const MutedErrors&) = delete;
  ~MutedErrors();

 private:
  int saved_descriptor_;
};

}  // namespace npuc
