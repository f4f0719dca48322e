// op(x, ...)  ->  Pair(op(Pair(x), ...)), for each operator of targets/qnn/integer_form.h

#include "ir/pairs.h"

#include <absl/container/linked_hash_set.h>

#include "passes/core/pass.h"
#include "targets/qnn/integer_form.h"
#include "targets/qnn/passes/passes.h"

namespace npuc::qnn {
namespace {

// Most tensors need far fewer than 16 bits, and spend the rest on room for texts that calibration
// did not see. Those that a sequence's first token rules have no bits to spare, and vary little.
PairGrid GridFor(const ObservedRange& seen) {
  constexpr float kLeastHeadroom = 1.5F;
  constexpr float kMostHeadroom = 8;
  // A grid of this reach rounds a typical value by 0.4%.
  constexpr float kFreeReach = 400;
  const float room =
      std::min(kFreeReach * seen.typical, kMostHeadroom * std::max(seen.greatest, -seen.least));
  const auto reach = [&](float peak) {
    return std::min(std::max(kLeastHeadroom * peak, room), 65000.F);
  };
  return PairGrid::Spanning(-reach(-seen.least), reach(seen.greatest));
}

// The provider has only this grid for a Sigmoid's result.
constexpr PairGrid kSigmoidGrid{0x1p-16F, 0};

StatusOr<absl::linked_hash_set<Node*>> FindIntegerNodes(PassContext& context) {
  absl::linked_hash_set<Node*> nodes;
  for (Node* node : context.graph().nodes()) {
    if (MatMulWeightCount(*node) == 0 || context.layers().IsHead(node->origin.layer)) continue;
    if (!IsInt4ForHtp(*node)) {
      context.Miss(*node, "only 4-bit matmuls on the NPU compute on integers");
      continue;
    }
    if (node->origin.pass != "quantize" && !context.quantization().requantize)
      return BadInput("--activations uint16 needs scales of its own, but ", Describe(*node),
                      " came quantized; compile the float checkpoint, or give --requantize");
    for (Node* inner : MlpBefore(*node)) nodes.insert(inner);
    nodes.insert(node);
  }
  if (nodes.empty())
    return BadInput("--activations uint16 is for 4-bit matmuls, and the layers have none");
  return nodes;
}

Status InsertPairs(PassContext& context) {
  ABSL_ASSIGN_OR_RETURN(const absl::linked_hash_set<Node*> nodes, FindIntegerNodes(context));
  const auto activations_of = [](const Node& node) {
    return As<op::MatMulNBits>(&node) ? 1 : std::ssize(node.inputs());
  };
  std::vector<std::string> names;
  for (const Node* node : nodes) {
    names.push_back(node->output()->name());
    for (int slot = 0; slot < activations_of(*node); ++slot)
      names.push_back(node->input(slot)->name());
  }
  std::map<std::string, ObservedRange> ranges;
  if (context.measure_ranges()) {
    ABSL_ASSIGN_OR_RETURN(ranges, Within(context.measure_ranges()(context.model(), names),
                                         "cannot find the activations' ranges"));
  }
  const auto pair = [&](Value* x, Node* position, int layer) {
    context.Count();
    const GraphBuilder builder(context.model(), position, x->name() + "/uint16",
                               {layer, context.pass_name()});
    const PairGrid grid =
        As<op::Sigmoid>(x->producer()) ? kSigmoidGrid : GridFor(ranges[x->name()]);
    return AddPair(builder, x, grid);
  };

  // The layers may be cut into parts, so no two share the pair of an input.
  std::map<std::pair<const Value*, int>, Value*> inputs;
  for (Node* node : context.graph().nodes()) {
    if (!nodes.contains(node)) continue;
    const int layer = node->origin.layer;
    for (int slot = 0; slot < activations_of(*node); ++slot) {
      Value* x = node->input(slot);
      if (x->producer() && IsHalfOfPair(*x->producer())) continue;
      Value*& paired = inputs[{x, layer}];
      if (!paired) paired = pair(x, node, layer);
      node->SetInput(slot, paired);
    }
    const std::vector<Use> readers = node->output()->uses();
    Value* result = pair(node->output(), node->next(), layer);
    for (const auto& [reader, slot] : readers) reader->SetInput(slot, result);
  }
  context.Remark(
      "the matmuls and MLPs take 16-bit integers, in the ranges that calibration saw; npuc eval "
      "names a tensor that a text clips");
  return OkStatus();
}

const Registered kPass({.name = std::string(kPairs),
                        .summary = "For qnn: rounds the activations of matmuls and MLPs to uint16",
                        .subpasses = {{"", InsertPairs}},
                        .stage = npuc::Stage::kFixed,
                        .is_lossy = true});

}  // namespace
}  // namespace npuc::qnn
