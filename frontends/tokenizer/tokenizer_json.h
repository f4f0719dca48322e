// Reads the tokenizer.json of Hugging Face's `tokenizers` library.
#pragma once

#include <absl/functional/function_ref.h>

#include "frontends/chat/setup.h"
#include "frontends/tokenizer/pipeline.h"

namespace npuc {

// Eight times the largest vocabulary in use.
inline constexpr int64_t kMostTokenIds = 1 << 21;

struct TokenizerJson {
  // The file without model.vocab and model.merges, which would take ten times the memory as JSON
  // values. Empty lists and objects are left out.
  Json settings = Json::object();
  // By id. An id that the file skips has an empty text.
  std::vector<std::string> vocabulary;
  // Of a Unigram model, by id.
  std::vector<double> scores;
  // The left and then the right part of each merge.
  StringTable merge_parts;
};

StatusOr<TokenizerJson> ReadTokenizerJson(const FileSet& files);

// Runs `read`, which may throw Json::exception for a key that is missing or of the wrong type. Any
// error names the file.
Status WithinTokenizerJson(absl::FunctionRef<Status()> read);

// Fails unless `id` is an integer from 0 to below kMostTokenIds.
StatusOr<int32_t> TokenIdOf(const Json& id);

}  // namespace npuc
