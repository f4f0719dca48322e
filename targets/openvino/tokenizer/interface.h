// The names under which OpenVINO GenAI finds a tokenizer and its parts, and the graphs' fixed
// values.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace npuc::openvino {

struct IrFiles {
  std::string_view xml;
  std::string_view bin;
};

inline constexpr IrFiles kTokenizerIr = {"openvino_tokenizer.xml", "openvino_tokenizer.bin"};
inline constexpr IrFiles kDetokenizerIr = {"openvino_detokenizer.xml", "openvino_detokenizer.bin"};
inline constexpr std::array kTokenizerIrFiles = {kTokenizerIr.xml, kTokenizerIr.bin,
                                                 kDetokenizerIr.xml, kDetokenizerIr.bin};

inline constexpr std::string_view kTextOutputName = "string_output";

// Without this entry of `rt_info`, GenAI ignores add_special_tokens and skip_special_tokens.
inline constexpr const char* kExtensionVersionKey = "openvino_tokenizers_version";

// The entry of `rt_info` from which GenAI makes a tokenizer of pairs, for a reranker.
inline constexpr const char* kPairTemplateKey = "processed_post_processor_template";

// The pattern that matches all of any piece.
inline constexpr const char* kWholePiece = "(?s).+";

// A length that no text has. GenAI adds the number of special tokens to it, in 32 bits.
inline constexpr int32_t kNoTruncation = 1 << 30;

}  // namespace npuc::openvino
