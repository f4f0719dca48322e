#pragma once

#include <array>
#include <string>

namespace npuc {

// How a byte-level tokenizer cuts text into words. A GGUF file names this pre-tokenizer, but does
// not describe it.
inline constexpr std::string_view kGpt2Words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

struct WordSplit {
  // The values of tokenizer.ggml.pre, with spaces between them.
  std::string_view names;
  // The regular expression that matches a word. Empty for GPT-2's expression.
  std::string_view pattern = {};
  // Patterns whose matches are cut out before, in this order.
  std::array<std::string_view, 2> first_cuts = {};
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
