#include "support/os/api_windows.h"

// bcrypt.h needs the types of windows.h.
#include <bcrypt.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "support/http.h"
#include "support/os/platform.h"
#include "support/paths.h"

namespace npuc {

System ThisSystem() { return System::kWindows; }

int UsableCores() { return std::max<int>(1, std::thread::hardware_concurrency()); }

fs::path OwnCodeFile() {
  constexpr DWORD kLongestPath = 1 << 15;
  std::wstring path(kLongestPath, 0);
  path.resize(GetModuleFileNameW(nullptr, path.data(), kLongestPath));
  return path;
}

fs::path HomeFolder() {
  const wchar_t* home = _wgetenv(L"USERPROFILE");
  return home && *home != 0 ? home : L".";
}

std::string CurlLibrary() { return PathText(InstalledPath("lib/libcurl.dll")); }

// That curl has Schannel, which knows the system's.
CertificateStore SystemCertificates() { return {}; }

StatusOr<Hasher> StartHashing(DigestKind kind) {
  const bool is_sha1 = kind == DigestKind::kSha1;
  BCRYPT_ALG_HANDLE opened = nullptr;
  BCryptOpenAlgorithmProvider(&opened, is_sha1 ? BCRYPT_SHA1_ALGORITHM : BCRYPT_SHA256_ALGORITHM,
                              nullptr, 0);
  BCRYPT_HASH_HANDLE created = nullptr;
  const NTSTATUS status = BCryptCreateHash(opened, &created, nullptr, 0, nullptr, 0, 0);
  const std::shared_ptr<void> hash(created, [opened](void* handle) {
    BCryptDestroyHash(handle);
    BCryptCloseAlgorithmProvider(opened, 0);
  });
  if (status != 0) return SystemFailure("Windows cannot compute a hash");
  return Hasher{[=](Bytes bytes) {
                  BCryptHashData(hash.get(), const_cast<uint8_t*>(bytes.data()), bytes.size(), 0);
                },
                [=] {
                  std::string digest(is_sha1 ? 20 : 32, '\0');
                  BCryptFinishHash(hash.get(), WritableBytes(digest).data(), digest.size(), 0);
                  return digest;
                }};
}

void AvoidHugePages() {}
void KeepFreedBuffers(int /*largest_bytes*/) {}

}  // namespace npuc
