// Where only the NPU multiplies, nothing reads the source's quantized tensors. The contract keeps
// their slots, as NAME.empty of the same type and shape [0].
#include "ir/ryzenai_ops.h"
#include "passes/edits.h"

namespace npuc {
namespace {

bool DropUnpacked(Node& node, PassContext& context) {
  if (!context.settings().npu_only && !ryzenai::SignatureOf(node)->is_always_packed) return false;
  if (!node.input(ryzenai::PackedSlot(node, 0))) return false;
  bool dropped = false;
  for (const Projection& projection : ryzenai::Projections(node)) {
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
}  // namespace npuc
