// The passes of the Core ML target, in their order. They start from the canonical form.
#pragma once

#include "passes/core/pass.h"

namespace npuc::coreml {

// Replaces the decoder by MIL operators with static shapes, and splits the lookup of the tokens off
// as the module's embed function.
inline constexpr std::string_view kLowerToMil = "lower_to_mil";
inline constexpr std::string_view kShareConstants = "share_constants";
inline constexpr std::string_view kMakePalettes = "palettize";

// The order of a lowered graph's inputs and outputs. Activations are [1, tokens, width]. Each
// layer's key cache and value cache follow the other inputs and outputs. In the stateful form, the
// prefill function's inputs and outputs follow those of the decode function, in the same order.
enum LoweredInput : uint8_t { kRows, kPositions, kMask, kWritePlace, kFirstCache };
enum LoweredOutput : uint8_t { kLogits, kHiddenStates };

// The table of the module's embed function. Nothing if the model takes embeddings.
std::optional<Tensor> EmbeddingTableOf(const Module& module);

}  // namespace npuc::coreml
