#include "targets/ryzenai/passes/lowering.h"

namespace npuc::ryzenai {
namespace {

// A mark that the runtime does not honour would leave the graph with shapes that it does not have.
Status CheckPruning(PassContext& context) {
  const std::vector<Node*> fused = StreamingOrder(context.graph());
  for (const Node* node : context.graph().nodes()) {
    const bool is_fused = IsFused(*node);
    if (!is_fused && node->attributes.Int("prune_enable") != 0) {
      return CheckFailed(Describe(*node), " is marked for pruning, but stays on the CPU");
    }
    if (is_fused && node->attributes.Int("prune") != 0 &&
        (node != fused.back() || node->output()->type.dim(1) != Dim(1))) {
      return CheckFailed(Describe(*node), " is marked for pruning, but the runtime prunes only ",
                         "the last operator, and only if that declares one position");
    }
  }
  return OkStatus();
}

const Registered kPass({"hybrid_llm_prune_validate",
                        "Fails if a node is marked for pruning that the runtime would not prune",
                        {WholeGraph(CheckPruning)}});

}  // namespace
}  // namespace npuc::ryzenai
