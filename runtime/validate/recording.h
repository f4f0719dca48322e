// The file of `npuc validate --record`, which device_check.py replays. docs/ryzenai.md has its
// keys.
#pragma once

#include "manifests/manifest.h"
#include "runtime/validate/result.h"

namespace npuc {

// `validation` must have its logits and its replay.
StatusOr<std::string> MakeRecording(const Manifest& manifest, const Validation& validation);

// Whether the file is an earlier recording, which a new one may replace.
bool IsRecording(const fs::path& file);

}  // namespace npuc
