#include "targets/openvino/passes/prologue.h"

#include "ir/interface.h"

namespace npuc::openvino {

Prologue::Prologue(PassContext& context)
    : shared({context.model(), context.graph().nodes()[0], "/inputs", {0, context.pass_name()}}),
      tokens(PortOf(context.graph(), Port::kTokens)),
      mask(PortOf(context.graph(), Port::kMask)),
      positions(PortOf(context.graph(), Port::kPositions)),
      beams(context.graph().AddInput(std::string(kBeamsName), {DType::kInt32, Shape{Dim()}})),
      shape_of_tokens(shared.Add("ShapeOf", {tokens})),
      batch(shared.Gather(shape_of_tokens, shared.Integers({0}), 0)) {}

Value* Prologue::UpdateState(StateKind kind, const Ints& dims,
                             absl::FunctionRef<Value*(Value*)> update, Ops& ops) {
  const std::string id = ids_.Take(kind);
  std::string shape = "?";
  for (const int64_t size : dims) absl::StrAppend(&shape, ",", size > 0 ? StrCat(size) : "?");
  Value* first = ops.Concat({batch, ops.Integers(dims)}, 0);
  Value* past = ops.Add("ReadValue", {ops.Broadcast(ops.Scalar(0), first, "numpy")},
                        {{"variable_id", id}, {"variable_shape", shape}});
  Value* present = update(ops.Gather(past, beams, 0));
  states_.push_back(ops.Add("Assign", {present}, {{"variable_id", id}}));
  return present;
}

}  // namespace npuc::openvino
