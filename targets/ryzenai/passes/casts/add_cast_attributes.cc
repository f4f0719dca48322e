// A hybrid operator converts its own operands, since only the operator knows whether it runs on the
// NPU. It converts from and to fp16 only, so any other type passes through a Cast on the CPU first.
// In a build for the NPU alone, the border casts remain nodes.
#include <algorithm>

#include "targets/ryzenai/passes/casts/borders.h"
#include "targets/ryzenai/passes/lowering.h"

namespace npuc::ryzenai {
namespace {

constexpr OpName kCast = op::Cast::kInfo.name;

bool RouteThroughFp16(Node& border, PassContext& context) {
  const bool is_exit = IsExit(&border);
  const DType outer = is_exit ? ToType(border) : FromType(border);
  if (outer == DType::kFloat16 || NpuOf(context).decodes()) return false;
  context.Remark(StrCat("the source's ", Name(outer),
                        " activations pass through f16 at the NPU's borders and while decoding, "
                        "where values beyond 65504 overflow"));
  Value& input = *border.input(0);
  if (!is_exit) {
    border.SetInput(0, InsertCast(kCast, input, DType::kFloat16, &border, context));
    return true;
  }
  Value* fp16 = InsertCastAvx(input, DType::kFloat16, &border, context);
  Graph::Supersede(*border.output(), *InsertCast(kCast, *fp16, outer, &border, context));
  context.graph().Erase(border);
  return true;
}

void AddSlot(Node& fused, std::string_view attribute, int slot) {
  const Ints* present = fused.attributes.Get<Ints>(attribute);
  Ints slots = present ? *present : Ints{};
  if (std::ranges::count(slots, slot) == 0) {
    slots.insert(std::ranges::upper_bound(slots, slot), slot);
  }
  fused.attributes.Set(attribute, std::move(slots));
}

bool FoldIntoAttribute(Node& border, PassContext& context) {
  if (NpuOf(context).decodes()) return false;
  Value& input = *border.input(0);
  Value& output = *border.output();
  if (ToType(border) == DType::kBfloat16) {
    for (const Use& use : output.uses()) AddSlot(*use.node, kCastInputs, use.slot);
    Graph::ReplaceUses(output, input);
  } else if (IsExit(&border)) {
    AddSlot(*input.producer(), kCastOutputs, input.index());
    input.type = output.type;
    Graph::Supersede(output, input);
  } else if (!Graph::Forward(output, input)) {
    // The fused output has two exit casts, and both are graph outputs.
    Graph::Supersede(output, *InsertCast(kCast, input, DType::kFloat16, &border, context));
  }
  context.graph().Erase(border);
  return true;
}

// An absent list would mean "convert by default".
bool AddEmptyLists(Node& fused, PassContext& /*context*/) {
  bool added = false;
  for (const std::string_view name : {kCastInputs, kCastOutputs}) {
    if (fused.attributes.Has(name)) continue;
    fused.attributes.Set(name, Ints{});
    added = true;
  }
  return added;
}

const Registered kFold({"hybrid_llm_add_cast_attributes",
                        "Turns the remaining border casts into attributes of the fused operators",
                        {ForEach("Cast", kCastAvx, RouteThroughFp16),
                         ForEach("CastAvx", kCastAvx, FoldIntoAttribute)}});

const Registered kFill({"hybrid_llm_add_empty_cast_attributes",
                        "Says explicitly where a fused operator converts nothing",
                        {ForEachFused(AddEmptyLists)}});

}  // namespace
}  // namespace npuc::ryzenai
