#pragma once

#include "targets/qnn/bundle.h"

namespace npuc::qnn {

// The check "pipeline": genai_config.json describes these models, every shape on the NPU is fixed,
// each iterator is its context for a single token, and nothing is there that the provider gets
// wrong.
StatusOr<CheckResult> CheckPipeline(const Bundle& bundle);

}  // namespace npuc::qnn
