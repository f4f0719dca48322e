// op(x, constant)  ->  op(Cast(x), Cast(constant)), in fp16, for the layers' nodes on the NPU
//
// The HTP computes floats in fp16 anyway. But with fp32 beside the pairs, the X Elite's compiler
// spills an MLP's weights to memory, and a token takes nearly twice as long.

#include <absl/container/flat_hash_set.h>

#include "ir/extract.h"
#include "passes/core/pass.h"
#include "passes/utils/edits.h"
#include "passes/utils/retype.h"
#include "targets/qnn/passes/passes.h"
#include "targets/qnn/pipeline.h"
#include "weights/views/cast.h"

namespace npuc::qnn {
namespace {

bool IsSingle(const Value* value) { return value && value->type.dtype == DType::kFloat32; }

class LayerNarrowing {
 public:
  LayerNarrowing(const Pipeline& pipeline, PassContext& context) : context_(context) {
    const auto is_output = [](const Value* value) { return value && value->IsGraphOutput(); };
    for (const Node* node : context.graph().nodes()) {
      if (pipeline.PartOf(*node) >= 0 && !pipeline.WhyOnCpu(*node) &&
          node->origin.pass != kRecurrences && std::ranges::none_of(node->outputs(), is_output))
        narrow_.insert(node);
    }
  }

  void Run() && {
    for (Node* node : context_.graph().nodes()) {
      const bool is_narrow = narrow_.contains(node);
      for (int slot = 0; slot < std::ssize(node->inputs()); ++slot) {
        Value* x = node->input(slot);
        if (is_narrow ? IsSingle(x) : narrowed_.contains(x))
          node->SetInput(slot, Converted(*x, *node));
      }
      if (is_narrow) NarrowResults(*node);
    }
    context_.graph().RemoveUnusedConstants();
  }

 private:
  // The layers may be cut into parts, so no two share a cast.
  Value* Converted(Value& x, Node& reader) {
    Value*& other = casts_[{&x, reader.origin.layer}];
    if (other) return other;
    GraphBuilder builder(context_.model(), &reader, x.name(),
                         {reader.origin.layer, context_.pass_name()});
    // Scales are exact in fp16. Any other constant stays the source's, and the runtime folds its
    // cast.
    const bool is_scale = x.constant() && (IsHalfOfPair(reader) ||
                                           (As<op::MatMulNBits>(&reader) && reader.input(2) == &x));
    return other = is_scale ? builder.Constant("fp16", CastFinite(*x.constant(), DType::kFloat16))
                            : builder.Cast(&x, IsSingle(&x) ? DType::kFloat16 : DType::kFloat32);
  }

  void NarrowResults(Node& node) {
    for (Value* result : node.outputs()) {
      if (!IsSingle(result)) continue;
      result->type.dtype = DType::kFloat16;
      narrowed_.insert(result);
      if (As<op::Cast>(&node)) node.attributes.Set("to", static_cast<int64_t>(DType::kFloat16));
      context_.Count();
    }
  }

  PassContext& context_;
  absl::flat_hash_set<const Node*> narrow_;
  absl::flat_hash_set<const Value*> narrowed_;
  std::map<std::pair<const Value*, int>, Value*> casts_;
};

Status NarrowLayers(PassContext& context) {
  ABSL_ASSIGN_OR_RETURN(const Pipeline pipeline,
                        Pipeline::Cut(context.model(), context.device(), 1));
  LayerNarrowing(pipeline, context).Run();
  return OkStatus();
}

const Registered kPass({std::string(kFp16Layers),
                        "For qnn: gives the floats between the pairs the type fp16",
                        {{"", NarrowLayers}},
                        npuc::Stage::kFixed});

}  // namespace

Model WithWideLayers(const Model& model) {
  Model wide = Clone(model);
  Graph& graph = *wide.graph;
  Retype(graph, DType::kFloat16, DType::kFloat32);
  for (Node* node : graph.nodes()) {
    if (!As<op::Cast>(node) || !IsSingle(node->output()) || !IsSingle(node->input(0)) ||
        !node->input(0)->constant())
      continue;
    Graph::ReplaceUses(*node->output(), *node->input(0));
    graph.Erase(*node);
  }
  return wide;
}

}  // namespace npuc::qnn
