// From texts to an encoder's tokens, as sentence-transformers makes them.
#pragma once

#include "frontends/encoder/setup.h"
#include "frontends/tokenizer/text_encoder.h"
#include "ir/attributes.h"

namespace npuc {

struct TokenSequence {
  bool operator==(const TokenSequence&) const = default;

  Ints ids;
  // Empty for all 0.
  Ints types = {};
  // How many tokens at the start the pooling leaves out.
  int64_t unpooled = 0;
  // How many tokens did not fit.
  int64_t cut = 0;
};

class SequenceMaker {
 public:
  // `prompt` names one of the model's prompts; by default its default, and "" none. No sequence is
  // longer than `length`.
  static StatusOr<SequenceMaker> Open(const EncoderSetup& setup, const FileSet& files,
                                      int64_t length,
                                      const std::optional<std::string>& prompt = {});

  // Only a reranker reads the `query`. Many threads may call this at once.
  StatusOr<TokenSequence> Make(std::string_view query, std::string_view text) const;

 private:
  SequenceMaker(TextEncoder tokenizer, bool ranks, int64_t length)
      : tokenizer_(std::move(tokenizer)), ranks_(ranks), length_(length) {}

  StatusOr<TokenSequence> InFrame(std::string_view query, std::string_view text) const;

  TextEncoder tokenizer_;
  bool ranks_;
  int64_t length_;
  std::string prompt_;
  std::vector<std::string> frame_;
  // The special tokens and the places of the texts.
  std::vector<PairPart> parts_;
  // The tokens that are never cut: the special tokens, or the end of the frame.
  int64_t kept_ = 0;
  int64_t unpooled_ = 0;
};

}  // namespace npuc
