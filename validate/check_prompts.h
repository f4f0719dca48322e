// Whether a bundle can chat in its runtime. This needs no source.
#pragma once

#include "manifests/manifest.h"
#include "validate/result.h"

namespace npuc {

// Adds the check "prompts" for a bundle that has a tokenizer and a chat template: the tokenizer
// loads, and the template renders a few chats, in onnxruntime-genai. Only a system failure is an
// error.
Status CheckPrompts(const fs::path& folder, const Manifest& manifest, Validation& validation);

}  // namespace npuc
