#pragma once

#include "frontends/source.h"

namespace npuc {

// Notes the tokenizer's files in the model's folder. Unless the source has a genai_config.json, it
// also gets the context length and the special tokens of config.json.
Status FindCompanions(const fs::path& model_folder, Source& source);

}  // namespace npuc
