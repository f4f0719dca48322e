// A BPE tokenizer from any source that has no tokenizer.json, and the files that describe it.
#pragma once

#include "frontends/chat/setup.h"
#include "frontends/chat/word_splits.h"

namespace npuc {

// Eight times the largest vocabulary in use.
inline constexpr int64_t kMostTokens = 1 << 21;

struct Token {
  // The numbers are those of SentencePiece and of GGUF.
  enum class Kind : uint8_t { kNormal = 1, kUnknown, kControl, kUserDefined, kUnused, kByte };

  // Whether the token is looked for in a text before the text is split.
  bool is_added() const { return is_special() || kind == Kind::kUserDefined; }
  bool is_special() const { return kind == Kind::kControl || kind == Kind::kUnknown; }

  std::string text;
  // SentencePiece joins the token with the highest score first.
  float score = 0;
  Kind kind = Kind::kNormal;
  // Whether an added token swallows the white space before it, and after it.
  bool strips_left = false;
  bool strips_right = false;
};

struct Vocabulary {
  // The last token with this text.
  std::optional<int64_t> IdOf(std::string_view text) const;

  // By id.
  std::vector<Token> tokens;
  // Null for SentencePiece, which has no words.
  const WordSplit* split = nullptr;
  // Each is two tokens with a space between them. With none, the scores say what is joined first.
  std::vector<std::string> merges = {};
  bool composes_unicode = false;
  // The tokens that are added before and after a text.
  bool adds_space = false;
  bool adds_begin = false;
  bool adds_end = false;
  // Each is absent or the id of a token.
  std::optional<int64_t> begin = {};
  std::optional<int64_t> end = {};
  std::optional<int64_t> unknown = {};
  std::optional<int64_t> padding = {};
};

// With this class, both onnxruntime-genai and transformers do just what tokenizer.json says. In
// transformers 5, a model's own class puts its rules in place of the file's.
inline constexpr std::string_view kPlainTokenizerClass = "PreTrainedTokenizerFast";

// Writes tokenizer.json, and tokenizer_config.json with any other keys of `config`.
void PutTokenizer(const Vocabulary& vocabulary, Json config, FileSet& files);

}  // namespace npuc
