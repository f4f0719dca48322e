#pragma once

#include "frontends/source.h"

namespace npuc {

// Adds the model's tokenizer and configuration files to `source.companions`. If the source has no
// genai_config.json, also sets its context length and special tokens from config.json.
Status FindCompanions(const fs::path& model_folder, Source& source);

}  // namespace npuc
