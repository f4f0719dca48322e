// A GGUF file's tokenizer, as the files that Hugging Face and onnxruntime-genai read.
#pragma once

#include "frontends/gguf/container.h"
#include "frontends/model_config.h"

namespace npuc {

struct Tokenizer {
  // Maps file names to contents. Empty if the GGUF file has no vocabulary.
  std::map<std::string, std::string> files;
  SpecialTokens special;
};

StatusOr<Tokenizer> ReadTokenizer(const GgufFile& file);

}  // namespace npuc
