// The logits of every position of a text.
#pragma once

#include "exec/generation.h"

namespace npuc {

// Whether the graph computes logits from token ids, and needs no input that would be made up.
bool MapsTokensToLogits(const Graph& graph);

// Which rows of logits a caller needs of each call.
enum class LogitRows : uint8_t { kLast, kAll };

// A model that ONNX Runtime runs on the CPU, with the way to call it.
struct Executable {
  // For a model with the usual convention, which must map tokens to logits.
  static StatusOr<Executable> OfDecoder(Model model, SessionSetup setup, size_t longest_call = 0);

  Model model;
  SessionSetup setup;
  std::shared_ptr<const CallingConvention> convention;
  // Whether the device computes in fp16 what the model does in fp32.
  bool stands_for_fp16 = false;
  // The length beyond which a call takes LongRoPE's long factors. 0 if the model never switches.
  int64_t rope_switch = 0;
  // The most tokens in a sequence, if the runtime takes more than the bundle's max_seq_len.
  int64_t context_length = 0;
  // For a model that takes one token a call: a second one with the same states and weights, which
  // takes a padded window of a prompt and need give no logits. Only a chat uses it.
  std::shared_ptr<Executable> prefill = {};
};

// Takes the tokens through the model, starting with empty states, and gives [tokens, vocabulary] in
// the model's own type. A model that gives only its last position's logits runs a token at a time.
StatusOr<Array> LogitsOf(const Model& model, std::span<const int64_t> tokens, RunOptions options,
                         const CallingConvention& convention = CallingConvention());

// The real rows of the logits in all steps, as [tokens, vocabulary].
StatusOr<Array> RealLogits(Trace trace, std::span<const RealRows> rows);

}  // namespace npuc
