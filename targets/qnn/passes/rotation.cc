// com.microsoft.RotaryEmbedding(x, positions, cos, sin)
//   ->  RotaryEmbedding(x, Gather(cos, positions), Gather(sin, positions))
//
// The provider takes only the standard operator. Its attention could rotate too, but accepts a
// partial rotation and gets it wrong.
#include "targets/qnn/passes/passes.h"

namespace npuc::qnn {
namespace {

Status StandardizeRotations(PassContext& context) {
  std::map<std::pair<const Value*, const Value*>, Value*> looked_up;
  for (Node* node : context.graph().nodes()) {
    const auto rotary = As<op::Rotary>(node);
    if (!rotary) continue;
    GraphBuilder builder = BuilderBehind(*node, context);
    std::vector operands = {rotary->x()};
    for (Value* table : {rotary->cos(), rotary->sin()}) {
      Value*& rows = looked_up[{table, rotary->positions()}];
      if (!rows) rows = builder.Add("Gather", {table, rotary->positions()});
      operands.push_back(rows);
    }
    Value* rotated = builder.Add("RotaryEmbedding", operands, node->attributes);
    ReplaceAndSweep(*rotary->y(), *rotated);
    rotated->producer()->name = node->name;
    context.Count();
  }
  return OkStatus();
}

const Registered kPass(
    {std::string(kRotation),
     "For qnn: makes each rotation the standard operator, with its rows looked up",
     {{"", StandardizeRotations}},
     npuc::Stage::kFixed});

}  // namespace
}  // namespace npuc::qnn
