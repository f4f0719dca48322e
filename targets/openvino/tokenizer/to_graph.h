// Writes the pipelines in the operators of the OpenVINO Tokenizers extension.
#pragma once

#include "ir/graph.h"
#include "targets/openvino/tokenizer/pipelines.h"

namespace npuc::openvino {

// From strings [B] to `input_ids` and `attention_mask`, i64 [B, S], and to any `token_type_ids`.
Model ToGraph(const TokenizerPipeline& pipeline, const Batching& batching);

// From ids, i64 [B, S], to `string_output` [B].
Model ToGraph(const DetokenizerPipeline& pipeline);

}  // namespace npuc::openvino
