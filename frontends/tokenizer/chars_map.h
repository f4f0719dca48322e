// SentencePiece's "precompiled charsmap": a trie from texts to their replacements.
//
//   the trie's size in bytes (uint32) | the trie, as a double array | the replacements, each with a
//   NUL
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/status.h"

namespace npuc {

class CharsMap {
 public:
  static StatusOr<CharsMap> Parse(std::string_view bytes);

  // Replaces as the `tokenizers` library does: a short grapheme as a whole if it can, and otherwise
  // each of its characters.
  std::string Apply(std::string_view text) const;

 private:
  // The replacement of the shortest key that starts `text`.
  std::optional<std::string_view> Find(std::string_view text) const;

  std::vector<uint32_t> units_;
  std::string replacements_;
};

// The bytes of the map that does what Lowercase() does.
const std::string& LowercaseMap();
// Whether `bytes` are that map, of this release of Unicode or of an earlier one.
bool IsLowercaseMap(std::string_view bytes);

}  // namespace npuc
