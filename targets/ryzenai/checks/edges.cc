#include "support/text.h"
#include "targets/ryzenai/checks/structure.h"
#include "targets/ryzenai/ops.h"

namespace npuc::ryzenai {
namespace {

bool IsHybrid(const Node* node) {
  return node && IsFused(*node) && node->input(0) && node->input(0)->type.dtype == DType::kFloat16;
}

bool HoldsBf16Bits(const Value& value) {
  return IsHybrid(value.producer()) && !ConvertsOutput(*value.producer(), value.index());
}

bool ReadsBf16Bits(const Use& use) {
  return IsHybrid(use.node) && use.slot < SignatureOf(*use.node)->activations &&
         !ConvertsInput(*use.node, use.slot);
}

}  // namespace

CheckResult CheckEdges(const Bundle& bundle) {
  CheckResult result{"edges"};
  int count = 0;
  for (Node* node : bundle.model.graph->nodes()) {
    for (int slot = 0; slot < std::ssize(node->inputs()); ++slot) {
      const Value* input = node->input(slot);
      if (input && ReadsBf16Bits({node, slot}) && !HoldsBf16Bits(*input)) {
        result.failures.push_back(bundle.FailureAt(
            node->name,
            StrCat("it reads '", input->name(), "' as bf16 bits, but that is real fp16")));
      }
    }
    for (const Value* output : node->outputs()) {
      if (!output || !HoldsBf16Bits(*output)) continue;
      ++count;
      for (const Use& use : output->uses()) {
        if (ReadsBf16Bits(use)) continue;
        result.failures.push_back(bundle.FailureAt(
            node->name, StrCat("'", output->name(), "' holds bf16 bits, but is read as fp16 by ",
                               Describe(*use.node))));
      }
    }
  }
  result.summary = StrCat(Plural(count, "edge"), " with bf16 bits declared as fp16");
  return result;
}

}  // namespace npuc::ryzenai
