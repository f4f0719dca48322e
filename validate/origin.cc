#include "validate/origin.h"

#include "support/paths.h"
#include "weights/checksum.h"

namespace npuc {

StatusOr<std::vector<std::string>> CompareOrigins(const Manifest& manifest, const Source& source,
                                                  int threads) {
  std::vector<std::string> notes;
  const Json* commit = FindMember(manifest.sections, {kSourceKey, "commit"});
  if (commit && source.provenance && *commit != source.provenance->commit) {
    notes.push_back(StrCat("the bundle was made from the commit ", commit->dump(),
                           ", and the source is at ", source.provenance->commit));
  }
  const Json* merged = FindMember(manifest.sections, {kAdapterKey, "checksum"});
  const std::string given = PathText(source.adapter_file);
  if (merged && given.empty()) {
    notes.emplace_back(
        "the bundle was built with an adapter, and the source has none; give it with --adapter");
  } else if (merged) {
    ABSL_ASSIGN_OR_RETURN(const auto file, File::Open(source.adapter_file));
    ABSL_ASSIGN_OR_RETURN(const std::string checksum, Checksum(*file, threads));
    if (*merged != checksum)
      notes.push_back(StrCat("the bundle was built with another adapter than ", given));
  } else if (!given.empty()) {
    notes.push_back(StrCat("the bundle records no adapter, and the source has ", given));
  }
  return notes;
}

}  // namespace npuc
