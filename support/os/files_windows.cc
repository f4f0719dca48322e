#include <random>
#include <thread>

#include "support/os/api_windows.h"
#include "support/os/locks.h"
#include "support/paths.h"

namespace npuc {
namespace {

using windows::LastError;
using windows::UniqueHandle;

constexpr size_t kLargestTransfer = 1 << 30;

HANDLE AsHandle(intptr_t handle) { return reinterpret_cast<HANDLE>(handle); }
intptr_t Released(UniqueHandle handle) { return reinterpret_cast<intptr_t>(handle.release()); }

// Null on failure. As on other systems, others may read, write, rename and remove an open file.
UniqueHandle OpenHandle(const fs::path& path, DWORD access, DWORD creation, DWORD flags) {
  HANDLE handle =
      CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                  nullptr, creation, flags, nullptr);
  return UniqueHandle(handle == INVALID_HANDLE_VALUE ? nullptr : handle);
}

// Starts an overlapped `call` and waits for it. Plain calls on one handle would take turns.
template <typename Call>
std::optional<size_t> Await(HANDLE file, uint64_t offset, Call call) {
  const UniqueHandle event(CreateEventW(nullptr, TRUE, FALSE, nullptr));
  OVERLAPPED request{};
  request.Offset = static_cast<DWORD>(offset);
  request.OffsetHigh = static_cast<DWORD>(offset >> 32);
  request.hEvent = event.get();
  DWORD count = 0;
  if ((call(&request) || GetLastError() == ERROR_IO_PENDING) &&
      GetOverlappedResult(file, &request, &count, TRUE))
    return count;
  return GetLastError() == ERROR_HANDLE_EOF ? std::optional<size_t>(0) : std::nullopt;
}

StatusOr<fs::path> FreshTempPath() {
  std::error_code error;
  const fs::path folder = fs::temp_directory_path(error);
  if (error) return SystemFailure("cannot find a temporary folder; set TMP: ", error.message());
  std::random_device random;
  return folder / StrCat("npuc-", absl::Hex(random()), absl::Hex(random()));
}

// The same for a folder wherever it is moved. Empty if it cannot be opened.
std::string IdentityOf(const fs::path& folder) {
  const UniqueHandle handle =
      OpenHandle(folder, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  BY_HANDLE_FILE_INFORMATION info{};
  if (!handle || !GetFileInformationByHandle(handle.get(), &info)) return "";
  return StrCat(info.dwVolumeSerialNumber, "-", info.nFileIndexHigh, "-", info.nFileIndexLow);
}

}  // namespace

Status windows::LastError(std::string_view action, const fs::path& path) {
  const DWORD code = GetLastError();
  // The C++ library has no portable name for these.
  if (code == ERROR_INVALID_NAME || code == ERROR_DIRECTORY)
    return BadInput("cannot ", action, " ", PathText(path), ": Windows allows no such name");
  return PathError({static_cast<int>(code), std::system_category()}, action, path);
}

StatusOr<std::shared_ptr<const File>> File::Open(const fs::path& path) {
  UniqueHandle handle = OpenHandle(path, GENERIC_READ, OPEN_EXISTING,
                                   FILE_FLAG_OVERLAPPED | FILE_FLAG_BACKUP_SEMANTICS);
  if (!handle) return LastError("open", path);
  FILE_STANDARD_INFO info{};
  if (GetFileType(handle.get()) != FILE_TYPE_DISK ||
      !GetFileInformationByHandleEx(handle.get(), FileStandardInfo, &info, sizeof info) ||
      info.Directory)
    return BadInput(PathText(path), " is not a regular file");
  std::shared_ptr<File> file(new File(Released(std::move(handle)), path));
  file->size_ = info.EndOfFile.QuadPart;
  return file;
}

StatusOr<std::shared_ptr<const File>> File::Create(const fs::path& path, uint64_t size) {
  UniqueHandle handle = OpenHandle(path, GENERIC_WRITE, CREATE_NEW, FILE_FLAG_OVERLAPPED);
  if (!handle) return LastError("create", path);
  FILE_END_OF_FILE_INFO end{};
  end.EndOfFile.QuadPart = static_cast<LONGLONG>(size);
  if (!SetFileInformationByHandle(handle.get(), FileEndOfFileInfo, &end, sizeof end))
    return LastError(StrCat("reserve ", size, " bytes for"), path);
  std::shared_ptr<File> file(new File(Released(std::move(handle)), path));
  file->size_ = size;
  return file;
}

StatusOr<std::shared_ptr<const File>> File::CreateScratch() {
  ABSL_ASSIGN_OR_RETURN(const fs::path path, FreshTempPath());
  UniqueHandle handle =
      OpenHandle(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW,
                 FILE_FLAG_OVERLAPPED | FILE_FLAG_DELETE_ON_CLOSE | FILE_ATTRIBUTE_TEMPORARY);
  if (!handle) return LastError("create", path);
  return std::shared_ptr<const File>(new File(Released(std::move(handle)), path));
}

File::~File() { CloseHandle(AsHandle(handle_)); }

StatusOr<size_t> File::ReadSome(uint64_t offset, MutableBytes out) const {
  const std::optional<size_t> count = Await(AsHandle(handle_), offset, [&](OVERLAPPED* request) {
    return ::ReadFile(AsHandle(handle_), out.data(), std::min(out.size(), kLargestTransfer),
                      nullptr, request);
  });
  if (!count) return LastError("read", path_);
  return *count;
}

StatusOr<size_t> File::WriteSome(uint64_t offset, Bytes bytes) const {
  const std::optional<size_t> count = Await(AsHandle(handle_), offset, [&](OVERLAPPED* request) {
    return ::WriteFile(AsHandle(handle_), bytes.data(), std::min(bytes.size(), kLargestTransfer),
                       nullptr, request);
  });
  if (count.value_or(0) == 0) return LastError("write", path_);
  return *count;
}

// A folder with an open file in it cannot be renamed, so the lock is a named object of the kernel.
StatusOr<std::unique_ptr<Lock>> Lock::TryFolder(const fs::path& folder) {
  const std::string identity = IdentityOf(folder);
  if (identity.empty())
    return fs::exists(folder) ? LastError("open", folder)
                              : StatusOr<std::unique_ptr<Lock>>(nullptr);
  UniqueHandle mutex(
      CreateMutexA(nullptr, FALSE, StrCat("Global\\npuc-folder-", identity).c_str()));
  if (!mutex || GetLastError() == ERROR_ALREADY_EXISTS || IdentityOf(folder) != identity)
    return nullptr;
  return std::unique_ptr<Lock>(new Lock(Released(std::move(mutex))));
}

StatusOr<std::unique_ptr<Lock>> Lock::OfFile(const fs::path& path) {
  UniqueHandle handle = OpenHandle(path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS, 0);
  if (!handle) return LastError("open", path);
  OVERLAPPED first_byte{};
  LockFileEx(handle.get(), LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &first_byte);
  return std::unique_ptr<Lock>(new Lock(Released(std::move(handle))));
}

Lock::~Lock() { CloseHandle(AsHandle(handle_)); }

void RenameFile(const fs::path& from, const fs::path& to, std::error_code& error) {
  constexpr std::chrono::milliseconds kLongestPause(1000);
  for (std::chrono::milliseconds pause(1);; pause *= 2) {
    fs::rename(from, to, error);
    if (error != std::errc::permission_denied || pause > kLongestPause) return;
    std::this_thread::sleep_for(pause);
  }
}

// NTFS keeps a journal of folders' entries, and has no call to flush it.
Status SyncToDisk(const fs::path& path) {
  if (std::error_code ignored; fs::is_directory(path, ignored)) return OkStatus();
  const UniqueHandle handle = OpenHandle(path, GENERIC_WRITE, OPEN_EXISTING, 0);
  return handle && FlushFileBuffers(handle.get()) ? OkStatus() : LastError("sync", path);
}

StatusOr<void*> LoadFunction(const std::string& library, const char* name) {
  // A library's own folder is searched for those that it needs. The working folder never is.
  fs::path path = PathFromText(library).make_preferred();
  if (path.has_parent_path()) path = fs::absolute(path);
  HMODULE module =
      LoadLibraryExW(path.c_str(), nullptr,
                     LOAD_LIBRARY_SEARCH_DEFAULT_DIRS |
                         (path.has_parent_path() ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0));
  if (FARPROC function = module ? GetProcAddress(module, name) : nullptr)
    return reinterpret_cast<void*>(function);
  const DWORD code = GetLastError();
  if (std::error_code ignored; code == ERROR_MOD_NOT_FOUND && fs::exists(path, ignored)) {
    return SystemFailure("cannot load ", library,
                         ", since a library that it needs is missing; install Microsoft's ",
                         "Visual C++ Redistributable, as with `winget install "
                         "Microsoft.VCRedist.2015+.x64` or `.arm64`");
  }
  return SystemFailure("cannot load ", library, ": ",
                       std::system_category().message(static_cast<int>(code)));
}

StatusOr<std::unique_ptr<TempFolder>> TempFolder::Create() {
  ABSL_ASSIGN_OR_RETURN(const fs::path path, FreshTempPath());
  if (!CreateDirectoryW(path.c_str(), nullptr)) return LastError("create", path);
  return std::unique_ptr<TempFolder>(new TempFolder(path));
}

}  // namespace npuc
