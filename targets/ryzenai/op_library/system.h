// The operator library's calls into the operating system.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

namespace npuc::ops {

// A file mapped for reading. Weights are multiplied where they lie, and the system pages them in.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const uint8_t> bytes() const { return {static_cast<const uint8_t*>(data_), size_}; }

 private:
  void* data_ = nullptr;
  size_t size_ = 0;
};

// The folder that this library was loaded from.
std::filesystem::path LibraryFolder();

}  // namespace npuc::ops
