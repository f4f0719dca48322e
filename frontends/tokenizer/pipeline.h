// What a tokenizer.json computes, in a few kinds of steps. lower.h derives it, text_encoder.h runs
// it, and the OpenVINO target writes it as a graph, whose operators have shaped the steps.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace npuc {

// A list of strings in one buffer.
class StringTable {
 public:
  void Add(std::string_view text) {
    bytes_ += text;
    offsets_.push_back(static_cast<int32_t>(bytes_.size()));
  }

  size_t size() const { return offsets_.size() - 1; }
  std::string_view operator[](size_t i) const {
    return std::string_view(bytes_).substr(offsets_[i], offsets_[i + 1] - offsets_[i]);
  }
  const std::string& bytes() const { return bytes_; }
  // Where each string begins, and then where the last string ends.
  const std::vector<int32_t>& offsets() const { return offsets_; }

 private:
  std::string bytes_;
  std::vector<int32_t> offsets_ = {0};
};

// A map from texts to token ids.
struct TokenMap {
  void Add(std::string_view text, int32_t id) {
    texts.Add(text);
    ids.push_back(id);
  }

  StringTable texts;
  std::vector<int32_t> ids;
};

// A step that changes or splits each piece of a text. Patterns are in PCRE2's syntax.
struct TextStep {
  enum class Kind : uint8_t {
    // Makes the first group of each match an added token, which the other kinds leave alone.
    kFindAddedTokens,
    // `pattern` names a Unicode normal form, such as "nfc".
    kNormalize,
    kLowercase,
    // `pattern` is SentencePiece's table of replacements (chars_map.h).
    kMapCharacters,
    kReplace,
    // A replacement that only adds a prefix, and only to the first piece of a text.
    kPrefixFirstPiece,
    // These split a piece at the matches. They keep all parts, the gaps, or the matches.
    kIsolate,
    kRemoveMatches,
    kKeepMatches,
    // Spells each byte in GPT-2's printable alphabet.
    kBytesToChars,
  };

  bool operator==(const TextStep&) const = default;

  Kind kind;
  std::string pattern = {};
  std::string replacement = {};
};

// The tables of OpenVINO's BPETokenizer. It cuts a word into the longest symbols that no merge
// makes, drops any byte that starts no symbol, and then applies the merges by rank.
struct BpeTables {
  // The symbol of an id that BPE never gives. No UTF-8 text holds it.
  static constexpr std::string_view kUnused = "\xFF\xFF";

  // By id.
  StringTable symbols;
  // The two parts of each merge, by rank.
  StringTable lefts;
  StringTable rights;
};

// Takes the longest token from a word's start, and then the longest that continue it.
struct WordPieceTables {
  // By id.
  StringTable tokens;
  // Starts the tokens that continue a word.
  std::string continuation;
  int32_t unknown = 0;
};

// Cuts a word into the tokens whose scores have the highest sum.
struct UnigramTables {
  // By id.
  StringTable tokens;
  std::vector<double> scores;
  int32_t unknown = 0;
};

// A token that is looked for in a text before the text is split into words.
struct AddedToken {
  int32_t id;
  std::string content;
  // The text to look for. It has been through the normalizer if `is_normalized`.
  std::string text;
  bool is_special;
  // Whether the token is looked for after the normalizer has run, and not before.
  bool is_normalized;
  bool is_single_word;
  // Whether the token swallows the white space before it, and after it.
  bool strips_left;
  bool strips_right;
};

// A part of the sequence that two texts become: a special token, or the next text.
struct PairPart {
  static constexpr int32_t kText = -1;

  int32_t id;
  int32_t type;
};

struct TokenizerPipeline {
  // The first step finds added tokens.
  std::vector<TextStep> steps;
  std::vector<AddedToken> added_tokens;
  // The pieces that become one token without BPE. Empty unless the model has `ignore_merges`.
  TokenMap whole_words;
  std::variant<BpeTables, WordPieceTables, UnigramTables> model;
  // The special tokens before and after a text.
  std::vector<int32_t> prefix;
  std::vector<int32_t> suffix;
  std::vector<PairPart> pair = {{PairPart::kText, 0}, {PairPart::kText, 1}};
};

}  // namespace npuc
