// The passes of the Core ML target, in their order. They take that target's options, so its backend
// makes them, and no strategy file names them.
#pragma once

#include "passes/pass.h"

namespace npuc::coreml {

struct LoweringOptions {
  int64_t cache_length = 0;
  // Whether quantized blocks stay as they are, rather than become floats.
  bool keeps_blocks = false;
  // Gets the fp16 table that the program's caller looks tokens up in, if the model has one.
  std::optional<Tensor>* embeddings = nullptr;
};

// Where a lowered graph has what. Activations are [1, 1, width]; each layer has a key cache and a
// value cache of its own, behind the other inputs and outputs.
enum LoweredInput : uint8_t { kRows, kPosition, kPaddingMask, kUpdateMask, kFirstCache };
enum LoweredOutput : uint8_t { kLogits, kHiddenStates, kFirstNewCache };

// Replaces the decoder graph by MIL operators that decode one token.
Pass LowerToMil(const LoweringOptions& options);

Pass ShareConstants();

// 0 rows stand for one palette in each matrix.
Pass PalettizeMatrices(int bits, int64_t group_rows);

}  // namespace npuc::coreml
