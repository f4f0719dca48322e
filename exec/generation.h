// Drives a decoder through a prefill and cached decode steps, on tokens that are fixed beforehand.
#pragma once

#include "exec/steps.h"

namespace npuc {

// The name that every exporter and runtime gives to the input of token ids.
inline constexpr std::string_view kTokenInput = "input_ids";

struct Prompt {
  std::vector<int64_t> tokens;
  // How many leading tokens run together as the prefill. The remaining tokens run one at a time.
  size_t prefill = 0;
  // Seeds the inputs that are neither tokens nor lengths, such as embeddings.
  uint64_t seed = 0;
  // The most tokens in one step of the prefill; 0 for no limit.
  size_t chunk = 0;
};

// How many rows the table has that the token ids look up. 0 if there is none.
int64_t VocabularySize(const Graph& graph);

// The graph's outputs that are not its KV cache.
std::vector<std::string> ResultNames(const Graph& graph);

// The inputs that are neither tokens, lengths, embeddings nor states, and so get seeded values.
std::vector<std::string> UnknownInputs(const Graph& graph);

// What the graph is fed in each step of the prompt.
StatusOr<Steps> StepsOf(const Graph& graph, const Prompt& prompt);

// The tokens, mask and positions of one step, behind `past` tokens.
StatusOr<Arrays> FeedsOf(const Graph& graph, int64_t past, std::span<const int64_t> tokens);

// Cuts long rotary tables down to what so many tokens can reach, so that no run reads them whole.
void FitRotaryTables(Graph& graph, int64_t tokens);

// Takes the prompt through the model, a segment at a time.
StatusOr<Trace> Run(const Model& model, const Prompt& prompt, const RunOptions& options);

}  // namespace npuc
