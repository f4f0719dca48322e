#pragma once

#include "manifests/manifest.h"
#include "validate/result.h"

namespace npuc {

// The check "files": every file has its size and checksum, the manifest too, and the manifest lists
// each of `required`. Only a system failure is an error.
StatusOr<CheckResult> CheckFiles(const fs::path& folder, const Manifest& manifest,
                                 bool manifest_is_intact, std::span<const std::string> required,
                                 int threads);

}  // namespace npuc
