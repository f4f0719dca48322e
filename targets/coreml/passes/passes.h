// The passes of the Core ML target, in their order. They take the target's options, so the target
// creates them and no strategy file names them.
#pragma once

#include "passes/pass.h"

namespace npuc::coreml {

struct LoweringOptions {
  int64_t cache_length = 0;
  // Whether quantized blocks stay as they are, rather than become floats.
  bool keeps_blocks = false;
  // Receives the fp16 embedding table that the program's caller needs, if the model has one.
  std::optional<Tensor>* embeddings = nullptr;
  // The tokens of a call of the prefill function. 0 for the form that has no state, and no prefill.
  int64_t prefill_length = 0;
};

// The order of a lowered graph's inputs and outputs. Activations are [1, tokens, width]. Each
// layer's key cache and value cache follow the other inputs and outputs. In the stateful form, the
// prefill function's inputs and outputs follow those of the decode function, in the same order.
enum LoweredInput : uint8_t { kRows, kPositions, kMask, kWritePlace, kFirstCache };
enum LoweredOutput : uint8_t { kLogits, kHiddenStates };

// Replaces the decoder graph by MIL operators with static shapes.
Pass LowerToMil(const LoweringOptions& options);

// Without `reads_matrices`, as in a dry run, equal matrices are not found.
Pass ShareConstants(bool reads_matrices = true);

// A `group_rows` of 0 gives each matrix a single palette.
Pass PalettizeMatrices(int bits, int64_t group_rows);

}  // namespace npuc::coreml
