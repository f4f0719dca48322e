#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "support/os/api_posix.h"
#include "support/os/locks.h"
#include "support/os/platform.h"
#include "support/paths.h"

namespace npuc {
namespace {

using posix::LastError;

// Calls open(), and raises the soft limit on open files if it is reached: a model may keep one data
// file for each tensor.
int OpenDescriptor(const fs::path& path, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0666);
  rlimit limit{};
  if (descriptor >= 0 || errno != EMFILE || getrlimit(RLIMIT_NOFILE, &limit) != 0)
    return descriptor;
  limit.rlim_cur = posix::MostOpenFiles(limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
  return open(path.c_str(), flags | O_CLOEXEC, 0666);
}

template <typename Call>
auto Uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

// macOS refuses 2 GiB in one call.
constexpr size_t kLargestTransfer = 1 << 30;

}  // namespace

Status posix::LastError(std::string_view action, const fs::path& path) {
  return PathError({errno, std::generic_category()}, action, path);
}

StatusOr<std::shared_ptr<const File>> File::Open(const fs::path& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for ever.
  const int descriptor = OpenDescriptor(path, O_RDONLY | O_NONBLOCK);
  if (descriptor < 0) return LastError("open", path);
  std::shared_ptr<File> file(new File(descriptor, path));
  struct stat info{};
  if (fstat(descriptor, &info) != 0) return LastError("read", path);
  if (!S_ISREG(info.st_mode)) return BadInput(PathText(path), " is not a regular file");
  file->size_ = info.st_size;
  return file;
}

StatusOr<std::shared_ptr<const File>> File::Create(const fs::path& path, uint64_t size) {
  const int descriptor = OpenDescriptor(path, O_WRONLY | O_CREAT | O_EXCL);
  if (descriptor < 0) return LastError("create", path);
  std::shared_ptr<File> file(new File(descriptor, path));
  file->size_ = size;
  // Reserving space detects a full disk before any work is done. Some file systems cannot reserve.
  if (size > 0 && posix::Reserve(descriptor, static_cast<off_t>(size)) != 0 && errno != ENOTSUP &&
      errno != ENOSYS)
    return LastError(StrCat("reserve ", size, " bytes for"), path);
  return file;
}

StatusOr<std::shared_ptr<const File>> File::CreateScratch() {
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<TempFolder> folder, TempFolder::Create());
  const fs::path path = folder->path() / "scratch";
  const int descriptor = OpenDescriptor(path, O_RDWR | O_CREAT | O_EXCL);
  if (descriptor < 0) return LastError("create", path);
  return std::shared_ptr<const File>(new File(descriptor, path));
}

File::~File() { close(static_cast<int>(handle_)); }

StatusOr<size_t> File::ReadSome(uint64_t offset, MutableBytes out) const {
  const ssize_t count = Uninterrupted([&] {
    return pread(static_cast<int>(handle_), out.data(), std::min(out.size(), kLargestTransfer),
                 static_cast<off_t>(offset));
  });
  if (count < 0) return LastError("read", path_);
  return count;
}

StatusOr<size_t> File::WriteSome(uint64_t offset, Bytes bytes) const {
  const ssize_t count = Uninterrupted([&] {
    return pwrite(static_cast<int>(handle_), bytes.data(), std::min(bytes.size(), kLargestTransfer),
                  static_cast<off_t>(offset));
  });
  if (count < 0) return LastError("write", path_);
  return count;
}

StatusOr<std::unique_ptr<Lock>> Lock::TryFolder(const fs::path& folder) {
  const int descriptor = OpenDescriptor(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (descriptor < 0 && errno == ENOENT) return nullptr;
  if (descriptor < 0) return LastError("open", folder);
  std::unique_ptr<Lock> lock(new Lock(descriptor));
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return nullptr;
  // The previous holder may have removed or replaced the folder between open() and flock().
  struct stat locked{};
  struct stat named{};
  if (fstat(descriptor, &locked) != 0 || stat(folder.c_str(), &named) != 0 ||
      locked.st_ino != named.st_ino)
    return nullptr;
  return lock;
}

StatusOr<std::unique_ptr<Lock>> Lock::OfFile(const fs::path& path) {
  const int descriptor = OpenDescriptor(path, O_RDWR | O_CREAT);
  if (descriptor < 0) return LastError("open", path);
  Uninterrupted([&] { return flock(descriptor, LOCK_EX); });
  return std::unique_ptr<Lock>(new Lock(descriptor));
}

Lock::~Lock() { close(static_cast<int>(handle_)); }

void RenameFile(const fs::path& from, const fs::path& to, std::error_code& error) {
  fs::rename(from, to, error);
}

Status SyncToDisk(const fs::path& path) {
  const int descriptor = OpenDescriptor(path, O_RDONLY);
  if (descriptor < 0) return LastError("open", path);
  const Status status = posix::Sync(descriptor) == 0 ? OkStatus() : LastError("sync", path);
  close(descriptor);
  return status;
}

StatusOr<void*> LoadFunction(const std::string& library, const char* name) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* function = handle ? dlsym(handle, name) : nullptr;
  if (!function) return SystemFailure("cannot load ", dlerror());
  return function;
}

StatusOr<std::unique_ptr<TempFolder>> TempFolder::Create() {
  std::error_code error;
  std::string path = fs::temp_directory_path(error) / "npuc-XXXXXX";
  if (error) return SystemFailure("cannot find a temporary folder; set TMPDIR: ", error.message());
  if (!mkdtemp(path.data())) return LastError("create", path);
  return std::unique_ptr<TempFolder>(new TempFolder(path));
}

fs::path HomeFolder() {
  const char* home = std::getenv("HOME");
  return home && *home != 0 ? home : ".";
}

}  // namespace npuc
