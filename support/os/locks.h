// Locks between processes. Each is released when its object is destroyed or its process ends. A
// file system that has no locks gives one that excludes nobody.
#pragma once

#include "support/system.h"

namespace npuc {

class Lock {
 public:
  // Creates the file if need be, and waits for any other holder. It is the lock that
  // huggingface_hub takes.
  static StatusOr<std::unique_ptr<Lock>> OfFile(const fs::path& path);
  // The lock stays with the folder if that is renamed. Null if another process holds it, or if the
  // folder has been moved away meanwhile.
  static StatusOr<std::unique_ptr<Lock>> TryFolder(const fs::path& folder);

  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock();

 private:
  explicit Lock(intptr_t handle) : handle_(handle) {}

  intptr_t handle_;
};

}  // namespace npuc
