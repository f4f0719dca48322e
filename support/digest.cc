#include "support/digest.h"

#include <absl/strings/escaping.h>

#include "support/os/platform.h"

namespace npuc {

StatusOr<std::string> DigestOf(DigestKind kind, const fs::path& path, std::string_view prefix) {
  ABSL_ASSIGN_OR_RETURN(const Hasher hasher, StartHashing(kind));
  ABSL_ASSIGN_OR_RETURN(const auto file, File::Open(path));
  hasher.add(AsBytes(prefix));
  std::string buffer;
  for (uint64_t done = 0; done < file->size(); done += buffer.size()) {
    buffer.resize(std::min(kMiB, file->size() - done));
    ABSL_RETURN_IF_ERROR(file->ReadAt(done, WritableBytes(buffer)));
    hasher.add(AsBytes(buffer));
  }
  return absl::BytesToHexString(hasher.finish());
}

}  // namespace npuc
