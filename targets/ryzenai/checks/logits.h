#pragma once

#include "targets/ryzenai/bundle.h"

namespace npuc::ryzenai {

// LogitsOf() the bundle on the CPU operator library. The tokens are a prompt, and so take the NPU's
// path even in a hybrid bundle.
StatusOr<Array> PromptLogits(const Bundle& bundle, std::span<const int64_t> tokens, int threads);

}  // namespace npuc::ryzenai
