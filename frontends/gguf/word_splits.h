#pragma once

#include <string>

namespace npuc {

// How a byte-level tokenizer cuts text into words. A GGUF file has only a name for that.
struct WordSplit {
  // The values of tokenizer.ggml.pre, with spaces between them.
  std::string_view names;
  // A regular expression; empty for GPT-2's.
  std::string_view pattern = {};
  bool isolates_digits = false;
  // A word that is a token is not merged, and a text gets a first token.
  bool is_llama3 = false;
};

// Null for an unknown name.
const WordSplit* FindWordSplit(std::string_view name);
std::string WordSplitNames();

}  // namespace npuc
