// onnxruntime-genai has no engine for a tokenizer's patterns. It has a function for each of some
// alternatives, and finds those by their exact spelling.
#pragma once

#include <string>
#include <string_view>

namespace npuc {

struct KnownPattern {
  // Matches what the given pattern does.
  std::string text;
  // The first alternative for which onnxruntime-genai has no function, or an empty text.
  std::string unknown;
};

// `has_cut_numbers` says that the pattern never sees more than three digits in a row.
KnownPattern RespellPattern(std::string_view pattern, bool has_cut_numbers);

}  // namespace npuc
