// The encoder graph takes a batch of texts, padded on the right, and gives a row for each:
//
//   input_ids, attention_mask, [token_type_ids], [pooling_mask]: int64 [batch, sequence]
//       ->  sentence_embedding [batch, width], or a reranker's score [batch, 1]
//
// No Reshape names the sequence's length, and all that depends on a token's place is looked up by
// the one value `positions`. So a graph changes between open and fixed shapes at that value alone.
#pragma once

#include "ir/builder.h"

namespace npuc {

// Tells a reranker's query from its document.
inline constexpr char kTokenTypesName[] = "token_type_ids";
// The attention mask without a prompt's tokens, for a model that leaves those out of its pooling.
inline constexpr char kPoolingMaskName[] = "pooling_mask";
inline constexpr char kSentenceEmbeddingName[] = "sentence_embedding";
inline constexpr char kScoreName[] = "score";
// Inner values: 0, 1, 2, ... as [sequence], and the rows that are pooled.
inline constexpr char kEncoderPositionsName[] = "positions";
inline constexpr char kTokenEmbeddingsName[] = "token_embeddings";

// The type of every input, with open shapes.
Type EncoderInputType();

// The rows of the table that the tokens are looked up in. 0 if there is none.
int64_t EncoderVocabulary(const Graph& graph);

// Adds the value `positions` for open shapes.
Value* AddEncoderPositions(Model& model, Node* position);

// Makes the graph take one text of exactly `length` tokens.
Status FixEncoderShapes(Model& model, int64_t length);

// Undoes that, so that the CPU spends no time on padding. Fails unless the graph has the `length`.
Status OpenEncoderShapes(Model& model, int64_t length);

}  // namespace npuc
