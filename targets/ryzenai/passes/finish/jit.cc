// Plans the weight file: the packed blobs, the GPU's copies, and the experts, each layer by layer.
#include "support/text.h"
#include "targets/ryzenai/passes/lowering.h"

namespace npuc::ryzenai {
namespace {

// A constant that other nodes still read also stays in the graph.
void Offload(Node& node, int slot, PassContext& context, uint64_t alignment = 1) {
  Graph& graph = context.graph();
  Value& value = *node.input(slot);
  const std::optional<Tensor> data = value.constant();
  if (!data || data->byte_size() == 0) return;

  Value* placeholder = graph.AddConstant(graph.UniqueValueName(value.name() + ".offloaded"),
                                         Tensor::Filled(data->dtype(), {0}, 0));
  node.SetInput(slot, placeholder);
  if (value.uses().empty()) {
    // To the runtime, a name with that ending says that there is no weight.
    if (!value.name().ends_with(".empty")) Graph::Supersede(value, *placeholder);
    if (value.producer()) EraseIfUnused(*value.producer());
  }
  NpuOf(context).weights().Offload(*placeholder, *data, alignment);
}

void OffloadPacked(std::span<Node* const> nodes, bool of_experts, PassContext& context) {
  if (!context.Is(kNpuJit)) return;
  for (Node* node : nodes) {
    if (SignatureOf(*node)->is_always_packed != of_experts) continue;
    for (int slot = PackedSlot(*node, 0); node->input(slot); ++slot) {
      Offload(*node, slot, context, of_experts ? kExpertBlobAlignment : 1);
    }
  }
}

Status PlanWeightFile(PassContext& context) {
  const std::vector<Node*> nodes = StreamingOrder(context.graph());
  OffloadPacked(nodes, false, context);
  if (context.Is(kGpuJit)) {
    for (Node* node : nodes) {
      for (const Projection& projection : Projections(*node)) {
        for (const int slot : projection.slots()) Offload(*node, slot, context);
      }
    }
  }
  OffloadPacked(nodes, true, context);
  const FileLayout& file = NpuOf(context).weights().file();
  context.Note(StrCat("Placed ", Plural(file.extents().size(), "tensor"), " in ", file.path()));
  return OkStatus();
}

const Registered kPass({"hybrid_llm_jit",
                        "Moves the fused operators' weights to the file that the runtime streams",
                        {WholeGraph(PlanWeightFile)}});

}  // namespace
}  // namespace npuc::ryzenai
