#pragma once

#include "ir/graph.h"
#include "targets/qnn/layout.h"

namespace npuc::qnn {

struct StageModel {
  Stage stage;
  Model model;
};

// Sets the keys of genai_config.json that make it a static pipeline of these models, for sequences
// of `length` tokens. The sizes of the decoder, the tokens and the sampling stay as they are.
void DescribePipeline(std::span<const StageModel> models, const Layout& layout, int64_t length,
                      Json& config);

// Fails unless the runtime can feed the states: it gives all convolutions one shape, and all
// recurrences another, and has a recurrence either beside each convolution or beside none.
Status CheckStatesFitRuntime(const Graph& graph);

// Adds the names and the sizes of the graph's states to a decoder that DescribePipeline() has set.
void DescribeStates(const Graph& graph, Json& decoder);

}  // namespace npuc::qnn
