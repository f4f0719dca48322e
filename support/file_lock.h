#pragma once

#include "support/system.h"

namespace npuc {

// An exclusive flock() on a file, released when this object is destroyed or the process ends.
class FileLock {
 public:
  // Creates the file if need be, and waits for any other holder.
  static StatusOr<std::unique_ptr<FileLock>> Acquire(const fs::path& path);

  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  explicit FileLock(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
};

}  // namespace npuc
