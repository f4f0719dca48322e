// What differs between Linux, macOS and Windows, where no other header declares it.
#pragma once

#include <functional>

#include "support/digest.h"
#include "support/system.h"

namespace npuc {

// The running program, or the library if another program has loaded npuc as one.
fs::path OwnCodeFile();
fs::path HomeFolder();

// What LoadFunction() takes for curl.
std::string CurlLibrary();

struct Hasher {
  std::function<void(Bytes)> add;
  // Gives the digest's bytes, once.
  std::function<std::string()> finish;
};
StatusOr<Hasher> StartHashing(DigestKind kind);

// Hints to the system's allocator, which may have no such setting.
void AvoidHugePages();
void KeepFreedBuffers(int largest_bytes);

}  // namespace npuc
