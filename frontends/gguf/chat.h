// The tokenizer, the template, the end tokens and the sampling settings of a GGUF file.
#pragma once

#include "frontends/chat/setup.h"
#include "frontends/gguf/container.h"

namespace npuc {

// `vocabulary_size` is the number of the model's embeddings.
StatusOr<ChatSetup> ReadChatSetup(const GgufFile& file, int64_t vocabulary_size,
                                  std::vector<std::string>& warnings);

}  // namespace npuc
