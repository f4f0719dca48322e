#pragma once

#include <string>

namespace npuc {

// How a byte-level tokenizer cuts text into words. A GGUF file names this pre-tokenizer, but does
// not describe it.
struct WordSplit {
  // The values of tokenizer.ggml.pre, with spaces between them.
  std::string_view names;
  // The regular expression that matches a word. Empty for GPT-2's expression.
  std::string_view pattern = {};
  bool isolates_digits = false;
  // Whether a word that is in the vocabulary becomes that token, whatever the merges say.
  bool ignores_merges = false;
  // Whether a text starts with the BOS token, if the file has no add_bos_token.
  bool adds_bos = false;
};

// Null for an unknown name.
const WordSplit* FindWordSplit(std::string_view name);
// All known names, for messages.
std::string WordSplitNames();

}  // namespace npuc
