#include "validate/check_files.h"

#include "frontends/attribution.h"
#include "support/paths.h"
#include "support/text.h"
#include "weights/checksum.h"

namespace npuc {
namespace {

Status CheckFile(const fs::path& folder, const WrittenFile& listed, int threads) {
  ABSL_ASSIGN_OR_RETURN(const fs::path path, ResolveInside(folder, listed.path));
  ABSL_ASSIGN_OR_RETURN(const auto file, OpenModelFile(path));
  if (file->size() != listed.size) {
    return BadInput(listed.path, " has ", file->size(), " bytes, but was written with ",
                    listed.size);
  }
  ABSL_ASSIGN_OR_RETURN(const std::string checksum, Checksum(*file, threads));
  if (checksum == listed.checksum) return OkStatus();
  return BadInput(listed.path, " has changed: its checksum is not the manifest's");
}

}  // namespace

StatusOr<CheckResult> CheckFiles(const fs::path& folder, const Manifest& manifest,
                                 bool manifest_is_intact, std::span<const std::string> required,
                                 int threads) {
  CheckResult result{"files"};
  if (!manifest_is_intact) {
    result.failures.push_back({StrCat(kManifestFile, " has changed: it fails its own checksum")});
  }
  uint64_t bytes = fs::file_size(folder / kManifestFile);
  for (const WrittenFile& listed : manifest.files) {
    // The model card is the user's to edit.
    Status status = listed.path == kModelCardFile ? OkStatus() : CheckFile(folder, listed, threads);
    if (absl::IsUnavailable(status)) return status;
    if (!status.ok()) result.failures.push_back({std::string(status.message())});
    bytes += listed.size;
  }
  for (const std::string& needed : required) {
    if (!manifest.Lists(needed)) {
      result.failures.push_back({StrCat(kManifestFile, " does not list ", needed)});
    }
  }
  result.summary = StrCat(Plural(manifest.files.size() + 1, "file"), ", ", FormatBytes(bytes));
  return result;
}

}  // namespace npuc
