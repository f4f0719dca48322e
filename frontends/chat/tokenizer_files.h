// A model folder's tokenizer, in the form that onnxruntime-genai and transformers both load.
#pragma once

#include <set>

#include "frontends/chat/setup.h"

namespace npuc {

// Makes tokenizer.json from tokenizer.model, or from vocab.json and merges.txt, if it is missing,
// and gives it a config with a class that onnxruntime-genai knows. `model_type` is config.json's.
Status CompleteTokenizer(std::string_view model_type, FileSet& files,
                         std::vector<std::string>& warnings);

// The text of a special token, such as "eos_token", in the tokenizer's configs. Empty if there is
// none.
StatusOr<std::string> SpecialText(const FileSet& files, std::string_view role);

// Whether tokenizer.json first brings a text into Unicode's normal form C, as Qwen's does.
StatusOr<bool> ComposesUnicode(const FileSet& files);

struct TokenIndex {
  // Reads tokenizer.json only as far as it must to find `wanted`.
  static StatusOr<TokenIndex> Of(const FileSet& files, std::set<std::string> wanted);

  // The added tokens, and the wanted tokens that exist.
  std::map<std::string, int64_t, std::less<>> ids;
  std::set<int64_t> added;
};

}  // namespace npuc
