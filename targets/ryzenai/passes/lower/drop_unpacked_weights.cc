// Where only the NPU multiplies, nothing reads the source's quantized tensors. The contract keeps
// their slots, as NAME.empty of the same type and shape [0].
#include "targets/ryzenai/passes/lowering.h"

namespace npuc::ryzenai {
namespace {

bool DropUnpacked(Node& node, PassContext& context) {
  if (!NpuOf(context).decodes() && !SignatureOf(node)->is_always_packed) return false;
  if (!node.input(PackedSlot(node, 0))) return false;
  bool dropped = false;
  for (const Projection& projection : Projections(node)) {
    for (const int slot : projection.slots()) {
      const Value& value = *node.input(slot);
      if (value.type.dim(0) == Dim(0)) continue;
      node.SetInput(slot,
                    AddConstantEndingIn(".empty", value.name(),
                                        Tensor::Filled(value.type.dtype, {0}, 0), context.graph()));
      dropped = true;
    }
  }
  return dropped;
}

const Registered kPass({"drop_unpacked_weights",
                        "Drops the second copy of the weights where no GPU reads it",
                        {ForEachFused(DropUnpacked)}});

}  // namespace
}  // namespace npuc::ryzenai
