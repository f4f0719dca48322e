// Files, and what else nearly every part needs of the operating system. support/os/ has the code
// for each system.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "support/bytes.h"
#include "support/status.h"

namespace npuc {

namespace fs = std::filesystem;

// A file that many threads may read or write at once, each at its own offset. It is not
// memory-mapped, so a truncated file or a full disk gives an error rather than SIGBUS.
class File {
 public:
  // Opens a regular file for reading.
  static StatusOr<std::shared_ptr<const File>> Open(const fs::path& path);
  // Creates a file that must not exist yet, and reserves `size` bytes for it.
  static StatusOr<std::shared_ptr<const File>> Create(const fs::path& path, uint64_t size);
  // Creates a file in the temporary folder that has no name, and so goes with its last reader.
  static StatusOr<std::shared_ptr<const File>> CreateScratch();

  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const fs::path& path() const { return path_; }
  uint64_t size() const { return size_; }

  // Both transfer all the bytes, or fail.
  Status ReadAt(uint64_t offset, MutableBytes out) const;
  Status WriteAt(uint64_t offset, Bytes bytes) const;

 private:
  File(intptr_t handle, fs::path path) : handle_(handle), path_(std::move(path)) {}

  // Each may transfer only the first bytes, and returns their number.
  StatusOr<size_t> ReadSome(uint64_t offset, MutableBytes out) const;
  StatusOr<size_t> WriteSome(uint64_t offset, Bytes bytes) const;

  intptr_t handle_;
  fs::path path_;
  uint64_t size_ = 0;
};

// Reads a whole file. Refuses a file of more than `limit` bytes, and a Git LFS pointer.
StatusOr<std::string> ReadFile(const fs::path& path, uint64_t limit);

// Like fs::rename. On Windows it tries again while a virus scanner or an indexer has the file open.
void RenameFile(const fs::path& from, const fs::path& to, std::error_code& error);

// Waits until a file, or a folder's list of entries, is on the disk.
Status SyncToDisk(const fs::path& path);

// The error for a failed `action` on `path`: bad input if the path is wrong, else a system failure.
Status PathError(std::error_code error, std::string_view action, const fs::path& path);

enum class System : uint8_t { kLinux, kWindows, kMacOs };
System ThisSystem();

// libSTEM.so, STEM.dll or libSTEM.dylib.
std::string SharedLibraryName(std::string_view stem);

// The full path of a file or folder in npuc's installation, such as "share/npuc".
fs::path InstalledPath(const fs::path& relative);

// Loads a shared library and returns the address of its function `name`. The library stays loaded.
StatusOr<void*> LoadFunction(const std::string& library, const char* name);

// A new folder for temporary files, removed with its contents when this object is destroyed.
class TempFolder {
 public:
  static StatusOr<std::unique_ptr<TempFolder>> Create();

  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const fs::path& path() const { return path_; }

 private:
  explicit TempFolder(fs::path path) : path_(std::move(path)) {}

  fs::path path_;
};

enum class Stream : uint8_t { kOutput, kError };
bool IsTerminal(Stream stream);

// How many cores this process may use.
int UsableCores();

}  // namespace npuc
