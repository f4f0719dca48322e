// Runs a tokenizer's pipeline. onnxruntime-genai's tokenizer, which chats use, has no WordPiece.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <memory>

#include "frontends/chat/setup.h"
#include "frontends/tokenizer/compiled_step.h"
#include "frontends/tokenizer/subwords.h"

namespace npuc {

class TextEncoder {
 public:
  // For the tokenizer.json in `files`.
  static StatusOr<TextEncoder> Open(const FileSet& files);

  const TokenizerPipeline& pipeline() const { return *pipeline_; }

  // The ids that the `tokenizers` library gives, without the special tokens around a text. Many
  // threads may call this at once.
  StatusOr<std::vector<int32_t>> Encode(std::string_view text) const;

 private:
  struct Piece {
    std::string text;
    // Set for an added token, which the later steps leave alone.
    std::optional<int32_t> id = {};
  };

  void FindAddedTokens(std::string_view text, bool normalized, std::vector<Piece>& pieces) const;

  std::unique_ptr<const TokenizerPipeline> pipeline_;
  std::vector<CompiledStep> steps_;
  // By their first byte, the longest first.
  std::array<std::vector<const AddedToken*>, 256> added_;
  std::optional<Pcre> word_character_;
  std::optional<Pcre> white_space_;
  absl::flat_hash_map<std::string_view, int32_t> whole_words_;
  SubwordModel subwords_;
};

}  // namespace npuc
