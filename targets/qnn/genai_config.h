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

}  // namespace npuc::qnn
