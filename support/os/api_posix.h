// What the code for Linux and macOS shares.
#pragma once

#include <sys/types.h>

#include "support/system.h"

namespace npuc::posix {

// The error of errno.
Status LastError(std::string_view action, const fs::path& path);

// These differ between the two systems. Each of the first two returns 0, or sets errno.
int Reserve(int descriptor, off_t size);
int Sync(int descriptor);
// The highest limit on open files that a process may ask for, given its hard limit.
uint64_t MostOpenFiles(uint64_t hard_limit);
// Kills this process when its parent ends.
void EndWithParent();
char** Environment();

}  // namespace npuc::posix
