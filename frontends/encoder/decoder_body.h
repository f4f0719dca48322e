// Encoders that are made of a decoder's layers, as EmbeddingGemma and Qwen3's are.
#pragma once

#include "frontends/encoder/encoder.h"

namespace npuc {

// Unless `is_causal`, a window is shared between a query's two sides.
Encoder EncoderOf(Decoder body, bool is_causal);

// The head that gives the last token's logit for the first of the `rows` of `matrix`, less that for
// any second.
StatusOr<EncoderHead> ScoreOfRows(const Linear& matrix, const std::vector<int32_t>& rows);

}  // namespace npuc
