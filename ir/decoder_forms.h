// The pieces of the decoder graph that take more than one node, as the model builder of
// onnxruntime-genai spells them. "Rows" are activations of [batch, sequence, width].
#pragma once

#include "ir/builder.h"

namespace npuc {

Value* AddRmsNorm(GraphBuilder& builder, Value* x, Value* gain, float epsilon);

// The norm of `x + skip`. If the sum is wanted too, it is the output SkipRmsNorm::kSum.
Node& AddSkipRmsNorm(GraphBuilder& builder, Value* x, Value* skip, Value* gain, float epsilon,
                     bool with_sum);

// A norm over each of the `heads` parts of the rows, which are as long as the gain.
Value* AddNormOfEachHead(GraphBuilder builder, Value* rows, int64_t heads, Value* gain,
                         float epsilon);

// A mixture of experts that scales its chosen experts' weights to a sum of 1 gives `mixed`. This is
// what it would give without that: `mixed` times the chosen experts' share of the softmax over
// `scores`, which are [tokens, experts].
Value* UndoNormalization(GraphBuilder builder, Value* mixed, Value* scores, int64_t chosen);

// `factors` has an element for each token of `rows`.
Value* ScaleEachRow(GraphBuilder& builder, Value* rows, Value* factors);

// If the node is a mixture of experts that does not normalize, makes it do so, undoes that after
// it, and returns true. The new nodes are of `pass`.
bool NormalizeRouting(Model& model, Node& node, const std::string& pass);

// The lengths that GroupQueryAttention takes instead of a mask.
struct CacheLengths {
  // For each sequence, the index of its last token.
  Value* last;
  // The longest sequence's length, as int32 and as int64.
  Value* total;
  Value* wide_total;

  // `mask` is [batch, past + sequence], with ones and then zeros.
  static CacheLengths OfMask(GraphBuilder builder, Value* mask);
  // For a graph with no mask, in which every sequence is as long as its cache.
  static CacheLengths OfCache(GraphBuilder builder, Value* past, Value* rows);
};

}  // namespace npuc
