// The operator library's calls into the operating system.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

#ifdef _WIN32
#define NPUC_OPS_EXPORT __declspec(dllexport)
#else
#define NPUC_OPS_EXPORT [[gnu::visibility("default")]]
#endif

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

// The host's code page may be any, so a plain string would be misread on Windows.
inline std::filesystem::path Utf8Path(std::string_view text) {
  return std::u8string(text.begin(), text.end());
}

// The folder that this library was loaded from.
std::filesystem::path LibraryFolder();

}  // namespace npuc::ops
