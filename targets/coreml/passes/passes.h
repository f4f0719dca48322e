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
};

// The order of a lowered graph's inputs and outputs. Activations are [1, 1, width]. Each layer's
// key cache and value cache follow the other inputs and outputs.
enum LoweredInput : uint8_t { kRows, kPosition, kPaddingMask, kUpdateMask, kFirstCache };
enum LoweredOutput : uint8_t { kLogits, kHiddenStates, kFirstNewCache };

// Replaces the decoder graph by MIL operators that decode one token.
Pass LowerToMil(const LoweringOptions& options);

// Without `reads_matrices`, as in a dry run, equal matrices are not found.
Pass ShareConstants(bool reads_matrices = true);

// A `group_rows` of 0 gives each matrix a single palette.
Pass PalettizeMatrices(int bits, int64_t group_rows);

}  // namespace npuc::coreml
