#include "support/system.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>

#include "support/file_lock.h"
#include "support/http.h"
#include "support/paths.h"
#include "support/process.h"

namespace npuc {
namespace {

Status LastError(std::string_view action, const fs::path& path) {
  return PathError({errno, std::generic_category()}, action, path);
}

// Calls open(), and raises the soft limit on open files if it is reached: a model may keep one data
// file for each tensor.
int OpenDescriptor(const fs::path& path, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0666);
  rlimit limit{};
  if (descriptor >= 0 || errno != EMFILE || getrlimit(RLIMIT_NOFILE, &limit) != 0) {
    return descriptor;
  }
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  return open(path.c_str(), flags | O_CLOEXEC, 0666);
}

int DescriptorOf(Stream stream) {
  return stream == Stream::kOutput ? STDOUT_FILENO : STDERR_FILENO;
}

}  // namespace

Status PathError(std::error_code error, std::string_view action, const fs::path& path) {
  const std::string message = StrCat("cannot ", action, " ", PathText(path), ": ", error.message());
  switch (error.value()) {
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
    case EEXIST:
    case ELOOP:
    case ENAMETOOLONG:
      return BadInput(message);
    default:
      return SystemFailure(message);
  }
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
  if (size > 0 && fallocate(descriptor, 0, 0, static_cast<off_t>(size)) != 0 &&
      errno != EOPNOTSUPP && errno != ENOSYS) {
    return LastError(StrCat("reserve ", size, " bytes for"), path);
  }
  return file;
}

StatusOr<std::shared_ptr<const File>> File::CreateScratch() {
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<TempFolder> folder, TempFolder::Create());
  const fs::path path = folder->path() / "scratch";
  const int descriptor = OpenDescriptor(path, O_RDWR | O_CREAT | O_EXCL);
  if (descriptor < 0) return LastError("create", path);
  return std::shared_ptr<const File>(new File(descriptor, path));
}

File::~File() { close(descriptor_); }

Status File::ReadAt(uint64_t offset, MutableBytes out) const {
  while (!out.empty()) {
    const ssize_t count = pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return LastError("read", path_);
    if (count == 0) {
      return BadInput(PathText(path_), " ends before byte ", offset + out.size(), "; it had ",
                      size_, " bytes when it was opened");
    }
    out = out.subspan(count);
    offset += count;
  }
  return OkStatus();
}

Status File::WriteAt(uint64_t offset, Bytes bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return LastError("write", path_);
    bytes = bytes.subspan(count);
    offset += count;
  }
  return OkStatus();
}

StatusOr<std::string> ReadFile(const fs::path& path, uint64_t limit) {
  ABSL_ASSIGN_OR_RETURN(const auto file, OpenModelFile(path));
  if (file->size() > limit) {
    return BadInput(PathText(path), " has ", file->size(), " bytes; the limit is ", limit);
  }
  std::string content(file->size(), '\0');
  ABSL_RETURN_IF_ERROR(file->ReadAt(0, WritableBytes(content)));
  return content;
}

StatusOr<std::unique_ptr<FolderLock>> FolderLock::TryAcquire(const fs::path& folder) {
  const int descriptor = OpenDescriptor(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (descriptor < 0 && errno == ENOENT) return nullptr;
  if (descriptor < 0) return LastError("open", folder);
  std::unique_ptr<FolderLock> lock(new FolderLock(descriptor));
  // Any error but EWOULDBLOCK means that the file system has no locks; continue without the lock.
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return nullptr;
  // The previous holder may have removed or replaced the folder between open() and flock().
  struct stat locked{};
  struct stat named{};
  if (fstat(descriptor, &locked) != 0 || stat(folder.c_str(), &named) != 0 ||
      locked.st_ino != named.st_ino) {
    return nullptr;
  }
  return lock;
}

FolderLock::~FolderLock() { close(descriptor_); }

StatusOr<std::unique_ptr<FileLock>> FileLock::Acquire(const fs::path& path) {
  const int descriptor = OpenDescriptor(path, O_RDWR | O_CREAT);
  if (descriptor < 0) return LastError("open", path);
  // Any other error means that the file system has no locks; continue without the lock.
  while (flock(descriptor, LOCK_EX) != 0 && errno == EINTR) {
  }
  return std::unique_ptr<FileLock>(new FileLock(descriptor));
}

FileLock::~FileLock() { close(descriptor_); }

Status SyncToDisk(const fs::path& path) {
  const int descriptor = OpenDescriptor(path, O_RDONLY);
  if (descriptor < 0) return LastError("open", path);
  const Status status = fsync(descriptor) == 0 ? OkStatus() : LastError("sync", path);
  close(descriptor);
  return status;
}

void IgnoreWriteSignals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

fs::path InstalledPath(const fs::path& relative) {
  std::error_code ignored;
  // The installation root is two levels above the running code: bin/npuc, or lib/libnpuc.so when
  // another program has loaded npuc as a library.
  Dl_info own{};
  const bool is_library = dladdr(reinterpret_cast<void*>(&InstalledPath), &own) != 0 &&
                          own.dli_fname &&
                          PathText(fs::path(own.dli_fname).filename()).starts_with("libnpuc.so");
  const fs::path file = is_library ? fs::absolute(own.dli_fname, ignored)
                                   : fs::read_symlink("/proc/self/exe", ignored);
  return file.parent_path().parent_path() / relative;
}

CertificateStore SystemCertificates() {
  // Of Debian and Arch, of Fedora (two), of openSUSE, and of Alpine.
  constexpr const char* kBundles[] = {
      "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
      "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
  const auto* bundle = std::ranges::find_if(kBundles, [](const char* path) {
    std::error_code error;
    return fs::file_size(path, error) > 0 && !error;
  });
  return {bundle == std::end(kBundles) ? "" : *bundle, "/etc/ssl/certs"};
}

std::string SharedLibraryName(std::string_view stem) { return StrCat("lib", stem, ".so"); }

StatusOr<void*> LoadFunction(const std::string& library, const char* name) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* function = handle ? dlsym(handle, name) : nullptr;
  if (!function) return SystemFailure("cannot load ", dlerror());
  return function;
}

void SetEnvironmentVariable(const char* name, const std::string& value) {
  setenv(name, value.c_str(), /*replace=*/1);
}

MutedStream::MutedStream(Stream stream)
    : descriptor_(DescriptorOf(stream)), saved_descriptor_(dup(descriptor_)) {
  if (saved_descriptor_ < 0) return;
  const int sink = OpenDescriptor("/dev/null", O_WRONLY);
  if (sink < 0) return;
  std::fflush(nullptr);
  dup2(sink, descriptor_);
  close(sink);
}

MutedStream::~MutedStream() {
  if (saved_descriptor_ < 0) return;
  std::fflush(nullptr);
  dup2(saved_descriptor_, descriptor_);
  close(saved_descriptor_);
}

StatusOr<std::unique_ptr<TempFolder>> TempFolder::Create() {
  std::error_code error;
  std::string path = fs::temp_directory_path(error) / "npuc-XXXXXX";
  if (error) return SystemFailure("cannot find a temporary folder; set TMPDIR: ", error.message());
  if (!mkdtemp(path.data())) return LastError("create", path);
  return std::unique_ptr<TempFolder>(new TempFolder(path));
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

bool IsTerminal(Stream stream) { return isatty(DescriptorOf(stream)) != 0; }

bool IsInputRedirected() {
  struct stat input{};
  return fstat(STDIN_FILENO, &input) == 0 && (S_ISFIFO(input.st_mode) || S_ISREG(input.st_mode));
}

int UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace npuc
