#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <openssl/evp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "support/http.h"
#include "support/loaded_library.h"
#include "support/os/api_posix.h"
#include "support/os/platform.h"
#include "support/paths.h"

namespace npuc {

int posix::Reserve(int descriptor, off_t size) { return fallocate(descriptor, 0, 0, size); }
int posix::Sync(int descriptor) { return fsync(descriptor); }
uint64_t posix::MostOpenFiles(uint64_t hard_limit) { return hard_limit; }
void posix::EndWithParent() { prctl(PR_SET_PDEATHSIG, SIGKILL); }
char** posix::Environment() { return environ; }

System ThisSystem() { return System::kLinux; }

int UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

fs::path OwnCodeFile() {
  std::error_code ignored;
  Dl_info own{};
  const bool is_library = dladdr(reinterpret_cast<void*>(&OwnCodeFile), &own) != 0 &&
                          own.dli_fname &&
                          PathText(fs::path(own.dli_fname).filename()).starts_with("libnpuc.so");
  return is_library ? fs::absolute(own.dli_fname, ignored)
                    : fs::read_symlink("/proc/self/exe", ignored);
}

std::string CurlLibrary() { return "libcurl.so.4"; }

CertificateStore SystemCertificates() {
  // Of Debian and Arch, of Fedora (two), of openSUSE, and of Alpine.
  constexpr const char* kBundles[] = {
      "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
      "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
  const auto* bundle = std::ranges::find_if(kBundles, [](const char* path) {
    std::error_code error;
    return fs::file_size(path, error) > 0 && !error;
  });
  return {bundle == std::end(kBundles) ? InstalledPath("share/npuc/cacert.pem") : *bundle,
          "/etc/ssl/certs"};
}

StatusOr<Hasher> StartHashing(DigestKind kind) {
  struct {
    decltype(&EVP_sha256) algorithm;
    decltype(&EVP_MD_CTX_new) create;
    decltype(&EVP_MD_CTX_free) destroy;
    decltype(&EVP_DigestInit) start;
    decltype(&EVP_DigestUpdate) update;
    decltype(&EVP_DigestFinal) finish;
  } openssl{};
  LoadedLibrary library("libcrypto.so.3");
  library.Find(kind == DigestKind::kSha1 ? "EVP_sha1" : "EVP_sha256", openssl.algorithm);
  library.Find("EVP_MD_CTX_new", openssl.create);
  library.Find("EVP_MD_CTX_free", openssl.destroy);
  library.Find("EVP_DigestInit", openssl.start);
  library.Find("EVP_DigestUpdate", openssl.update);
  library.Find("EVP_DigestFinal", openssl.finish);
  ABSL_RETURN_IF_ERROR(library.status());
  const std::shared_ptr<EVP_MD_CTX> context(openssl.create(), openssl.destroy);
  openssl.start(context.get(), openssl.algorithm());
  return Hasher{[=](Bytes bytes) { openssl.update(context.get(), bytes.data(), bytes.size()); },
                [=] {
                  std::string digest(EVP_MAX_MD_SIZE, '\0');
                  unsigned size = 0;
                  openssl.finish(context.get(), WritableBytes(digest).data(), &size);
                  return digest.substr(0, size);
                }};
}

void AvoidHugePages() { prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); }

void KeepFreedBuffers(int largest_bytes) {
  mallopt(M_MMAP_THRESHOLD, largest_bytes);
  mallopt(M_TRIM_THRESHOLD, 4 * largest_bytes);
  mallopt(M_TOP_PAD, largest_bytes);
}

}  // namespace npuc
