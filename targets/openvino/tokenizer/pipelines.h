// What the tokenizer's and the detokenizer's IR compute, without their graphs. to_graph.h writes
// these as graphs, and from_graph.h reads them back.
#pragma once

#include "frontends/chat/setup.h"
#include "frontends/encoder/setup.h"
#include "frontends/tokenizer/pipeline.h"
#include "targets/openvino/tokenizer/interface.h"

namespace npuc::openvino {

// How a tokenizer's IR lays out a batch.
struct Batching {
  bool operator==(const Batching&) const = default;

  // Fills the shorter rows.
  int32_t padding = 0;
  // A decoder continues from the last column, and an encoder counts positions from the first.
  bool pads_right = false;
  bool gives_token_types = false;
  // The most tokens of a text itself, unless GenAI's caller gives a max_length.
  int32_t longest = kNoTruncation;
};

struct DetokenizerPipeline {
  // The bytes of each token, by id.
  StringTable tokens;
  // The ids that `skip_special_tokens` leaves out, in ascending order.
  std::vector<int32_t> special_ids;
  // Replacements in the joined text.
  std::vector<TextStep> steps;
};

struct TextPipelines {
  TokenizerPipeline tokenizer;
  DetokenizerPipeline detokenizer;
};

// The texts that the IR looks for, with their ids.
TokenMap AddedTokensOf(const TokenizerPipeline& pipeline);

// The value of kPairTemplateKey.
std::string PairTemplateOf(const TokenizerPipeline& pipeline);

// Drops the special tokens if the encoder has a frame, which spells out its own. Gives the batching
// for sequences of `length`.
Batching FitToEncoder(const EncoderSetup& setup, int64_t length, bool takes_token_types,
                      TokenizerPipeline& pipeline);

// Both directions of the tokenizer.json in `files`, as LowerTokenizer() gives the first.
StatusOr<TextPipelines> LowerBothWays(const FileSet& files);

}  // namespace npuc::openvino
