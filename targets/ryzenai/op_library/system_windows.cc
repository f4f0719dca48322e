#include <windows.h>

#include <system_error>

#include "targets/ryzenai/op_library/system.h"

namespace npuc::ops {

MappedFile::MappedFile(const std::filesystem::path& path) {
  HANDLE file = CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE,
                            nullptr, OPEN_EXISTING, 0, nullptr);
  LARGE_INTEGER size{};
  bool ok = file != INVALID_HANDLE_VALUE && GetFileSizeEx(file, &size);
  HANDLE mapping = nullptr;
  if (ok && size.QuadPart > 0) {
    size_ = size.QuadPart;
    mapping = CreateFileMappingW(file, nullptr, PAGE_READONLY, 0, 0, nullptr);
    data_ = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0) : nullptr;
    ok = data_ != nullptr;
  }
  const auto error = static_cast<int>(GetLastError());
  if (mapping) CloseHandle(mapping);
  if (file != INVALID_HANDLE_VALUE) CloseHandle(file);
  if (ok) return;
  const std::u8string name = path.u8string();
  throw std::system_error(error, std::system_category(),
                          "cannot read " + std::string(name.begin(), name.end()));
}

MappedFile::~MappedFile() {
  if (data_) UnmapViewOfFile(data_);
}

// This also keeps the library loaded, as a linker's flag does on Linux.
std::filesystem::path LibraryFolder() {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<const wchar_t*>(&LibraryFolder), &module);
  constexpr DWORD kLongestPath = 1 << 15;
  std::wstring path(kLongestPath, 0);
  path.resize(GetModuleFileNameW(module, path.data(), kLongestPath));
  return std::filesystem::path(path).parent_path();
}

}  // namespace npuc::ops
