#include "targets/openvino/ir/ops.h"

namespace npuc::openvino {

std::vector<Value*> Ops::AddWithOutputs(std::string_view type, const std::vector<Value*>& inputs,
                                        size_t outputs, Attributes attributes) {
  Node& node = builder_.AddNode({kDomain, type}, inputs, std::move(attributes), {});
  for (size_t slot = 0; slot < outputs; ++slot)
    node.AddOutput(graph().UniqueValueName(StrCat(node.name, "/output_", slot)));
  return node.outputs();
}

Value* Ops::ConstantFor(Value& original, Tensor data) const {
  std::string name = original.name();
  graph().Rename(original, graph().UniqueValueName(name));
  return graph().AddConstant(std::move(name), std::move(data));
}

Value* Ops::Convert(Value* x, DType dtype) {
  return Add("Convert", {x}, {{"destination_type", std::string(FindElementType(dtype)->name)}});
}

Value* Ops::Concat(const std::vector<Value*>& parts, int64_t axis) {
  return Add("Concat", parts, {{"axis", StrCat(axis)}});
}

Value* Ops::Gather(Value* data, Value* indices, int64_t axis) {
  return Add("Gather", {data, indices, Integer(axis)});
}

Value* Ops::Broadcast(Value* x, Value* shape, std::string mode) {
  return Add("Broadcast", {x, shape}, {{"mode", std::move(mode)}});
}

Value* Ops::MatMul(Value* a, Value* b, bool transposes_b) {
  return Add("MatMul", {a, b}, {{"transpose_b", transposes_b ? "true" : "false"}});
}

Value* Ops::Slice(Value* x, int64_t first, int64_t end, int64_t step, int64_t axis) {
  return Add("Slice", {x, Integers({first}), Integers({end}), Integers({step}), Integers({axis})});
}

Value* Ops::Count(Value* size) {
  return Add("CumSum", {Broadcast(Integer(1), size, "numpy"), Integer(0)});
}

Value* Ops::ReduceSum(Value* x, int64_t axis, bool keeps_axis) {
  return Add("ReduceSum", {x, Integers({axis})}, {{"keep_dims", keeps_axis ? "true" : "false"}});
}

Ops Ops::InBodyOf(Node& loop) const {
  return Ops({builder_.model(), loop.AddBody()->return_node(), loop.name, loop.origin});
}

}  // namespace npuc::openvino
