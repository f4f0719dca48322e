// The file of `npuc validate --record`, which device_check.py replays.
// It is JSON. Of its `tokens`, the first `prefill` run at once, and each step has its `logits` as
// Base64 of fp32.
#pragma once

#include "manifests/manifest.h"
#include "validate/result.h"

namespace npuc {

// `validation` must have its logits and its replay. `own_keys` are the target's.
StatusOr<std::string> MakeRecording(const Manifest& manifest, const Validation& validation,
                                    const Json& own_keys);

// A tensor's bytes, as a recording holds them.
StatusOr<std::string> Base64(const Tensor& tensor);

// Whether the file is an earlier recording, and so may be replaced.
bool IsRecording(const fs::path& file);

}  // namespace npuc
