// The programs of the stateful form, with ANEMLL's interface.
#pragma once

#include "ir/module.h"
#include "targets/coreml/mil/program.h"

namespace npuc::coreml::stateful {

// A lowered graph holds two functions, so that the passes see their shared weights once. This adds
// each to the module, as its decode and its prefill function.
void SplitFunctions(Module& module);

// From token ids to their rows of the fp16 `table`, for one token and for `prefill_length`.
StatusOr<mil::Program> EmbeddingProgram(const Tensor& table, bool is_int8, int64_t prefill_length);

// The layers, as chunks with a decode function and a prefill function each. Without a `count`,
// there are as few chunks as fit an iPhone.
StatusOr<std::vector<mil::Program>> LayerPrograms(const Model& decode, const Model& prefill,
                                                  std::optional<int> count);

// From one token's final hidden states to its logits, in parts of one width. Where that takes
// padding, the padding's logits are so low that no sampler picks them.
StatusOr<mil::Program> HeadProgram(const Model& decode);

}  // namespace npuc::coreml::stateful
