// GQA(q, k, v, keys, values)  ->  Cast(GQA(Cast(q), Cast(k), Cast(v), keys, values))
//
// with the KV caches in fp16. The NPU computes keys and values in fp16, so wider caches would only
// take more memory. Attention computes in fp16 too, since it could not update a cache in place
// after a Cast.
#include "targets/qnn/passes/passes.h"

namespace npuc::qnn {
namespace {

using op::Gqa;

bool NarrowAttention(Node& node, PassContext& context) {
  Value& y = *node.output();
  const DType wide = y.type.dtype;
  if (wide == DType::kFloat16) return false;
  for (int slot = 0; slot < std::ssize(node.inputs()); ++slot) {
    Value* operand = node.input(slot);
    if (slot == Gqa::kPastKey || slot == Gqa::kPastValue) {
      operand->type.dtype = DType::kFloat16;
      if (Value* present = PresentOf(node, slot - Gqa::kPastKey)) present->type = operand->type;
    } else if (operand && operand->type.dtype == wide) {
      node.SetInput(slot,
                    InsertCast(op::Cast::kInfo.name, *operand, DType::kFloat16, &node, context));
    }
  }
  y.type.dtype = DType::kFloat16;
  Value* widened = InsertCast(op::Cast::kInfo.name, y, wide, node.next(), context);
  Graph::Supersede(y, *widened);
  widened->producer()->SetInput(0, &y);
  context.graph().Rename(y, context.graph().UniqueValueName(widened->name() + ".f16"));
  return true;
}

const Registered kPass({std::string(kFp16Caches),
                        "For qnn: keeps the KV caches, and the attention that reads them, in fp16",
                        {ForEach("", Gqa::kInfo.name, NarrowAttention)},
                        npuc::Stage::kFixed});

}  // namespace
}  // namespace npuc::qnn
