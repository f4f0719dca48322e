#include <crt_externs.h>
#include <fcntl.h>
#include <mach-o/dyld.h>
#include <sys/event.h>
#include <sys/syslimits.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "support/http.h"
#include "support/os/api_posix.h"
#include "support/os/platform.h"

// CommonCrypto is in libSystem, but its headers are only in Apple's SDK.
extern "C" {
int CC_SHA1_Init(void* context);
int CC_SHA1_Update(void* context, const void* data, uint32_t size);
int CC_SHA1_Final(void* digest, void* context);
int CC_SHA256_Init(void* context);
int CC_SHA256_Update(void* context, const void* data, uint32_t size);
int CC_SHA256_Final(void* digest, void* context);
}

namespace npuc {

int posix::Reserve(int descriptor, off_t size) {
  fstore_t request{.fst_flags = F_ALLOCATEALL, .fst_posmode = F_PEOFPOSMODE, .fst_length = size};
  return fcntl(descriptor, F_PREALLOCATE, &request) == -1 ? -1 : ftruncate(descriptor, size);
}

// fsync() leaves the data in the drive's cache, but is all that some file systems have.
int posix::Sync(int descriptor) {
  return fcntl(descriptor, F_FULLFSYNC) != -1 ? 0 : fsync(descriptor);
}

uint64_t posix::MostOpenFiles(uint64_t hard_limit) {
  return std::min<uint64_t>(hard_limit, OPEN_MAX);
}

void posix::EndWithParent() {
  std::thread([parent = getppid()] {
    struct kevent exit{};
    EV_SET(&exit, parent, EVFILT_PROC, EV_ADD, NOTE_EXIT, 0, nullptr);
    if (kevent(kqueue(), &exit, 1, &exit, 1, nullptr) == 1) kill(getpid(), SIGKILL);
  }).detach();
}

char** posix::Environment() { return *_NSGetEnviron(); }

System ThisSystem() { return System::kMacOs; }

int UsableCores() { return std::max<int>(1, std::thread::hardware_concurrency()); }

fs::path OwnCodeFile() {
  std::array<char, PATH_MAX> path{};
  uint32_t size = path.size();
  _NSGetExecutablePath(path.data(), &size);
  std::error_code ignored;
  return fs::canonical(path.data(), ignored);
}

std::string CurlLibrary() { return "/usr/lib/libcurl.4.dylib"; }

// Apple's curl knows the system's.
CertificateStore SystemCertificates() { return {}; }

StatusOr<Hasher> StartHashing(DigestKind kind) {
  const bool is_sha1 = kind == DigestKind::kSha1;
  // The contexts take 96 and 104 bytes.
  const auto context = std::make_shared<std::array<uint64_t, 32>>();
  (is_sha1 ? CC_SHA1_Init : CC_SHA256_Init)(context.get());
  return Hasher{[=](Bytes bytes) {
                  (is_sha1 ? CC_SHA1_Update : CC_SHA256_Update)(context.get(), bytes.data(),
                                                                bytes.size());
                },
                [=] {
                  std::string digest(is_sha1 ? 20 : 32, '\0');
                  (is_sha1 ? CC_SHA1_Final : CC_SHA256_Final)(digest.data(), context.get());
                  return digest;
                }};
}

void AvoidHugePages() {}
void KeepFreedBuffers(int /*largest_bytes*/) {}

}  // namespace npuc
