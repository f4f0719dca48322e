#pragma once

#include "frontends/encoder/encoder.h"
#include "frontends/gguf/container.h"

namespace npuc {

// Whether the file holds an embedding model or a reranker.
bool HoldsEncoder(const GgufFile& file);

// The head has no pooling if the file states none. `scores_tokens` keeps a decoder's head. Sets
// what the file says of `setup`.
StatusOr<Encoder> ReadGgufEncoder(GgufFile& file, bool scores_tokens, EncoderSetup& setup,
                                  std::vector<std::string>& warnings);

}  // namespace npuc
