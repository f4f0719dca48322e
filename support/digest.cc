#include "support/digest.h"

#include <absl/strings/escaping.h>
#include <openssl/evp.h>

#include "support/loaded_library.h"

namespace npuc {

StatusOr<std::string> DigestOf(DigestKind kind, const fs::path& path, std::string_view prefix) {
  struct {
    decltype(&EVP_MD_CTX_new) create;
    decltype(&EVP_MD_CTX_free) destroy;
    decltype(&EVP_sha256) algorithm;
    decltype(&EVP_DigestInit) start;
    decltype(&EVP_DigestUpdate) update;
    decltype(&EVP_DigestFinal) finish;
  } openssl{};
  LoadedLibrary library("libcrypto.so.3");
  library.Find("EVP_MD_CTX_new", openssl.create);
  library.Find("EVP_MD_CTX_free", openssl.destroy);
  library.Find(kind == DigestKind::kSha1 ? "EVP_sha1" : "EVP_sha256", openssl.algorithm);
  library.Find("EVP_DigestInit", openssl.start);
  library.Find("EVP_DigestUpdate", openssl.update);
  library.Find("EVP_DigestFinal", openssl.finish);
  ABSL_RETURN_IF_ERROR(library.status());

  ABSL_ASSIGN_OR_RETURN(const auto file, File::Open(path));
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(openssl.create(),
                                                                   openssl.destroy);
  openssl.start(context.get(), openssl.algorithm());
  openssl.update(context.get(), prefix.data(), prefix.size());
  std::string piece;
  for (uint64_t offset = 0; offset < file->size(); offset += piece.size()) {
    piece.resize(std::min(kMiB, file->size() - offset));
    ABSL_RETURN_IF_ERROR(file->ReadAt(offset, WritableBytes(piece)));
    openssl.update(context.get(), piece.data(), piece.size());
  }
  std::string digest(EVP_MAX_MD_SIZE, '\0');
  unsigned size = 0;
  openssl.finish(context.get(), WritableBytes(digest).data(), &size);
  return absl::BytesToHexString(digest.substr(0, size));
}

}  // namespace npuc
