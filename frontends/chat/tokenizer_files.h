// A model folder's tokenizer, in the form that onnxruntime-genai and transformers both load.
#pragma once

#include <set>

#include "frontends/chat/setup.h"

namespace npuc {

// Makes tokenizer.json from tokenizer.model, from tekken.json, or from vocab.json and merges.txt,
// if it is missing, and gives it a config with a class that onnxruntime-genai knows. `model_type`
// is config.json's.
Status CompleteTokenizer(std::string_view model_type, FileSet& files,
                         std::vector<std::string>& warnings);

// The text of a special token, such as "eos_token", in the tokenizer's configs. Empty if there is
// none.
StatusOr<std::string> SpecialText(const FileSet& files, std::string_view role);

// The texts of all special tokens in those configs, by their roles.
StatusOr<std::map<std::string, std::string>> SpecialTexts(const FileSet& files);

// Mistral's own format has a name such as tokenizer.model.v3 for tokenizer.model.
bool IsMistralSentencePiece(std::string_view file_name);

struct TokenIndex {
  // Reads tokenizer.json only as far as it must to find `wanted`.
  static StatusOr<TokenIndex> Of(const FileSet& files, std::set<std::string> wanted);

  // The added tokens, and the wanted tokens that exist.
  std::map<std::string, int64_t, std::less<>> ids;
  std::set<int64_t> added;
  // The added tokens that decoding leaves out.
  std::set<int64_t> special;
};

}  // namespace npuc
