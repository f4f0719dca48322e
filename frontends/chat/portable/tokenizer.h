// Restates a tokenizer's steps in forms that onnxruntime-genai follows. To the `tokenizers`
// library, they stay the same.
#pragma once

#include <string>
#include <vector>

#include "frontends/chat/setup.h"

namespace npuc {

Status MakeTokenizerPortable(FileSet& files, std::vector<std::string>& warnings);

}  // namespace npuc
