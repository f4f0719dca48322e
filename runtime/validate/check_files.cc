#include <algorithm>

#include "manifests/coreml_files.h"
#include "runtime/validate/static_checks.h"
#include "support/paths.h"
#include "support/text.h"
#include "weights/checksum.h"

namespace npuc {
namespace {

Status CheckFile(const fs::path& folder, const WrittenFile& listed, int threads) {
  NPUC_ASSIGN(const fs::path path, ResolveInside(folder, listed.path));
  NPUC_ASSIGN(const auto file, OpenModelFile(path));
  if (file->size() != listed.size) {
    return BadInput(listed.path, " has ", file->size(), " bytes, but was written with ",
                    listed.size);
  }
  NPUC_ASSIGN(const std::string checksum, Checksum(*file, threads));
  if (checksum == listed.checksum) return OkStatus();
  return BadInput(listed.path, " has changed: its checksum is not the manifest's");
}

std::vector<std::string> RequiredFiles(const Manifest& manifest) {
  const Manifest::Options& names = manifest.options;
  if (manifest.target == kOnnxTarget) return {names.model_file(), names.data_file()};
  if (manifest.target != kCoreMlTarget)
    return {names.model_file(), names.data_file(), names.weight_file(), names.header_file()};
  std::vector<std::string> files;
  for (const Manifest::Partition& package : manifest.partitions) {
    for (const auto part : {coreml::kPackageManifest, coreml::kProgramFile, coreml::kBlobFile})
      files.push_back(StrCat(package.file, part));
  }
  return files;
}

}  // namespace

StatusOr<CheckResult> CheckFiles(const fs::path& folder, const Manifest& manifest,
                                 bool manifest_is_intact, int threads) {
  CheckResult result{"files"};
  if (!manifest_is_intact) {
    result.failures.push_back({StrCat(kManifestFile, " has changed: it fails its own checksum")});
  }
  uint64_t bytes = 0;
  for (const WrittenFile& listed : manifest.files) {
    Status status = CheckFile(folder, listed, threads);
    if (absl::IsUnavailable(status)) return status;
    if (!status.ok()) result.failures.push_back({std::string(status.message())});
    bytes += listed.size;
  }
  for (const std::string& needed : RequiredFiles(manifest)) {
    if (std::ranges::count(manifest.files, needed, &WrittenFile::path) == 0) {
      result.failures.push_back({StrCat(kManifestFile, " does not list ", needed)});
    }
  }
  result.summary = StrCat(Plural(manifest.files.size(), "file"), ", ", FormatBytes(bytes));
  return result;
}

}  // namespace npuc
