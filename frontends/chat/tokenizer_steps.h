// What a tokenizer.json does to a text before and after its vocabulary.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "frontends/chat/setup.h"

namespace npuc {

// SentencePiece's stand-in for a space.
inline constexpr std::string_view kSpaceMark = "\u2581";

// Which stretches of text between added tokens get a space before them.
enum class SpacePrefix : uint8_t { kNever, kFirst, kEach, kEachUnlessSpace };

struct TokenizerSteps {
  // Does not parse the vocabulary, which files have at their end.
  static StatusOr<TokenizerSteps> Of(const FileSet& files);

  // Whether a text first gets Unicode's normal form C, as with Qwen.
  bool ComposesUnicode() const;
  // Whether tokens spell a space as kSpaceMark.
  bool MarksSpaces() const;
  SpacePrefix Prefix() const;
  // onnxruntime-genai guesses the last two from the direct steps of the decoder's Sequence.
  bool GenaiMarksSpaces() const;
  bool GenaiAddsPrefix() const;

  // Each in order, with the steps of a Sequence in its place.
  std::vector<Json> normalizers;
  std::vector<Json> pre_tokenizers;
  std::vector<Json> decoders;
  // The list of the decoder, if it is a Sequence.
  Json direct_decoders;
  // Whether the post-processor puts a token before a text.
  bool adds_begin = false;
};

// The step that cuts out each match of `pattern`.
Json SplitBy(std::string_view pattern);

// Whether `step` is an object with this member.
bool Has(const Json& step, std::string_view key, const Json& value);

// Whether `step` writes kSpaceMark or takes it away.
bool IsAboutSpaceMarks(const Json& step);

// Whether onnxruntime-genai takes this step of a decoder as the sign to put a space before a text.
bool SuggestsPrefix(const Json& step);

// Replaces a member that tokenizer.json has, and leaves the other bytes alone.
Status PutTokenizerMember(std::string_view key, const Json& value, FileSet& files);

}  // namespace npuc
