#include "targets/ryzenai/checks/logits.h"

#include "exec/logits.h"
#include "ir/extract.h"
#include "targets/ryzenai/checks/genai_config.h"

namespace npuc::ryzenai {
namespace {

// A head computes only the last position because its result declares a length of 1.
Model WithAllPositions(const Model& bundle) {
  Model model = Clone(bundle);
  bool is_pruned = false;
  for (const Node* node : model.graph->nodes()) {
    is_pruned |= node->attributes.Int("prune") != 0;
    for (Value* result : node->outputs()) {
      if (is_pruned && result && result->type.rank() == 3)
        result->type = result->type.WithDim(1, Dim());
    }
  }
  return model;
}

}  // namespace

StatusOr<Array> PromptLogits(const Bundle& bundle, std::span<const int64_t> tokens, int threads) {
  return LogitsOf(WithAllPositions(bundle.model), tokens, {.setup = bundle.SetupForCpu(threads)},
                  PrefillChunkOf(bundle));
}

}  // namespace npuc::ryzenai
