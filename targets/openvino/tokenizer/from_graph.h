// Reads the pipelines back from the graphs. It goes by operators, edges and values, and not by
// names, order or offsets. It takes every form that a release of npuc has written.
#pragma once

#include "ir/graph.h"
#include "targets/openvino/tokenizer/pipelines.h"

namespace npuc::openvino {

// Of the added tokens, a graph has only the texts and the ids. It has no template for pairs.
struct StoredTokenizer {
  TokenizerPipeline pipeline;
  TokenMap added_tokens;
  Batching batching;
};

// An error names a layer that is not in a known form.
StatusOr<StoredTokenizer> TokenizerFromGraph(const Graph& graph);
StatusOr<DetokenizerPipeline> DetokenizerFromGraph(const Graph& graph);

}  // namespace npuc::openvino
