// A user's text, as the tokens of a model.
#pragma once

#include "frontends/source.h"

namespace npuc {

inline constexpr uint64_t kLargestText = 32 * kMiB;

struct TokenizedText {
  std::vector<int64_t> tokens;
  // Of the file's bytes, as weights/checksum.h defines it.
  std::string checksum;
};

// Reads a UTF-8 file with the source's tokenizer, and adds no special tokens. There is at least one
// token, and each is in the model's vocabulary.
//
// A file named *.jsonl, *.ndjson or *.json has one document on each line, and their tokens follow
// each other. Messages go through the chat template. Any other file is plain text.
//
//   "A text."
//   {"text": "A text."}
//   {"messages": [{"role": "user", "content": "A question?"}]}
//   [{"role": "user", "content": "A question?"}]
StatusOr<TokenizedText> ReadTokens(const fs::path& file, const Source& source);

}  // namespace npuc
