#include "targets/openvino/passes/operators.h"

#include <absl/strings/str_format.h>

#include <numeric>

#include "ir/ops.h"

namespace npuc::openvino {
namespace {

using Values = std::vector<Value*>;

// The NPU plugin keeps a norm in just this form at a higher precision.
StatusOr<Value*> RmsNorm(const op::RmsNorm& norm, const Values& x, Ops& ops) {
  if (!norm.is_over_last_axis()) return BadInput("it is no norm over the last axis");
  Value* mean = ops.Add("ReduceMean", {ops.Add("Power", {x[0], ops.Scalar(2)}), ops.Integers({-1})},
                        {{"keep_dims", "true"}});
  Value* root = ops.Add("Sqrt", {ops.Add("Add", {mean, ops.Scalar(norm.epsilon())})});
  return ops.Add("Multiply",
                 {x[1], ops.Add("Multiply", {x[0], ops.Add("Divide", {ops.Scalar(1), root})})});
}

StatusOr<Value*> LayerNorm(const Node& node, const Values& x, Ops& ops) {
  const int64_t axis = node.attributes.Int("axis", -1);
  if (axis != -1 && axis != node.input(0)->type.rank() - 1)
    return BadInput("it is no norm over the last axis");
  const std::string epsilon = absl::StrFormat("%.9g", node.attributes.Float("epsilon", 1e-5F));
  Value* y =
      ops.Add("Multiply", {ops.Add("MVN", {x[0], ops.Integers({axis})}, {{"eps", epsilon}}), x[1]});
  return x.size() > 2 && x[2] ? ops.Add("Add", {y, x[2]}) : y;
}

Value* Gelu(Value* x, bool is_tanh, Ops& ops) {
  return ops.Add("Gelu", {x}, {{"approximation_mode", is_tanh ? "TANH" : "ERF"}});
}

// x * Sigmoid(x), whose Sigmoid is a layer by now. Null for any other product.
Value* Swish(const Values& x, Ops& ops) {
  for (const int slot : {0, 1}) {
    const Node* sigmoid = ProducerIf(x[slot], "Sigmoid");
    if (sigmoid && sigmoid->input(0) == x[1 - slot]) return ops.Add("Swish", {x[1 - slot]});
  }
  return nullptr;
}

StatusOr<Value*> Slice(Values x, Ops& ops) {
  x.resize(5);
  const int64_t count = x[1]->type.dim(0).size();
  if (count <= 0 || count > 8) return BadInput("the number of its axes is not known");
  Ints axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return ops.Add("Slice", {x[0], x[1], x[2], x[4] ? x[4] : ops.Integers(Ints(count, 1)),
                           x[3] ? x[3] : ops.Integers(axes)});
}

StatusOr<Values> Split(const Node& node, const Values& x, Ops& ops) {
  const int64_t axis = node.attributes.Int("axis");
  Ints sizes;
  for (const Value* part : node.outputs()) {
    sizes.push_back(part ? part->type.dim(static_cast<int>(axis)).size() : -1);
    if (sizes.back() < 0) return BadInput("the sizes of its parts are not known");
  }
  Node& split =
      *ops.Add("VariadicSplit", {x[0], ops.Integer(axis), ops.Integers(sizes)})->producer();
  while (split.outputs().size() < sizes.size())
    split.AddOutput(ops.graph().UniqueValueName(split.output()->name()));
  return split.outputs();
}

StatusOr<Values> TopK(const Node& node, const Values& x, Ops& ops) {
  const int64_t axis = node.attributes.Int("axis", -1);
  if ((axis != -1 && axis != node.input(0)->type.rank() - 1) ||
      node.attributes.Int("largest", 1) == 0)
    return BadInput("it does not take the largest of the last axis");
  Value* count = ops.Add("Squeeze", {x[1], ops.Integers({0})});
  return ops.AddWithOutputs("TopK", {x[0], count}, 2);
}

StatusOr<Value*> Cast(const Node& node, Value* x, Ops& ops) {
  if (IsActivationType(ToType(node)))
    return IsActivationType(FromType(node)) ? x : ops.Convert(x, DType::kFloat32);
  if (!FindElementType(ToType(node))) return BadInput("it casts to ", Name(ToType(node)));
  return ops.Convert(x, ToType(node));
}

// OpenVINO divides integers in another way, and counts only in integers here.
bool MeansTheSame(const Node& node, const Operator& op, const Values& x) {
  const bool is_float = IsActivationType(node.output()->type.dtype);
  const auto is_unset = [](const Attribute& each) {
    return each.name == "allowzero" && std::get<int64_t>(each.content) == 0;
  };
  return std::ssize(x) == op.inputs && std::ranges::count(x, nullptr) == 0 &&
         std::ranges::all_of(node.attributes, is_unset) && (op.type != "Divide" || is_float) &&
         (op.type != "Range" || node.output()->type.dtype == DType::kInt64) &&
         (op.type != "Power" || IsActivationType(node.input(1)->type.dtype));
}

StatusOr<Value*> LowerStandard(const Node& node, Values x, Ops& ops) {
  const Attributes& given = node.attributes;
  const std::string& type = node.op_type;
  if (type == "Identity") return x[0];
  if (type == "Cast") return Cast(node, x[0], ops);
  if (type == "LayerNormalization") return LayerNorm(node, x, ops);
  if (type == "Gelu") return Gelu(x[0], op::Gelu(node).is_tanh(), ops);
  if (type == "Slice") return Slice(std::move(x), ops);
  if (type == "Concat") return ops.Concat(x, given.Int("axis"));
  if (type == "Gather") return ops.Gather(x[0], x[1], given.Int("axis"));
  if (type == "Expand") return ops.Broadcast(x[0], x[1]);
  if (type == "MatMul") return ops.MatMul(x[0], x[1], false);
  if (type == "Reciprocal") return ops.Add("Divide", {ops.Scalar(1), x[0]});
  if (type == "Softmax") return ops.Add("Softmax", x, {{"axis", StrCat(given.Int("axis", -1))}});
  if (type == "Transpose" && node.input(0)->type.rank() > 0)
    return ops.Transpose(x[0], op::Transpose(node).permutation(node.input(0)->type.rank()));
  if ((type == "ReduceMax" || type == "ReduceMean" || type == "ReduceSum") && node.input(1))
    return ops.Add(type, x, {{"keep_dims", given.Int("keepdims", 1) != 0 ? "true" : "false"}});
  if (type == "Clip") {
    x.resize(3);
    Value* raised = x[1] ? ops.Add("Maximum", {x[0], x[1]}) : x[0];
    return x[2] ? ops.Add("Minimum", {raised, x[2]}) : raised;
  }
  if (Value* swish = type == "Mul" ? Swish(x, ops) : nullptr) return swish;
  const Operator* same = OperatorForOnnx(type);
  if (!same) return BadInput("npuc has no form of this operator for Intel's NPU");
  if (!MeansTheSame(node, *same, x))
    return BadInput("OpenVINO's operator lacks its types or attributes");
  return ops.Add(same->type, x);
}

StatusOr<Value*> LowerOneResult(const Node& node, Values x, Ops& ops) {
  if (const auto norm = As<op::RmsNorm>(&node)) return RmsNorm(*norm, x, ops);
  if (const auto attention = As<op::ScaledAttention>(&node))
    return ops.Add("ScaledDotProductAttention",
                   {x[0], x[1], x[2], x[3], ops.Scalar(attention->scale())});
  if (As<op::ContribGelu>(&node)) return Gelu(x[0], false, ops);
  if (!node.domain.empty()) return BadInput("npuc has no form of this operator for Intel's NPU");
  return LowerStandard(node, std::move(x), ops);
}

}  // namespace

StatusOr<Values> LowerOperator(const Node& node, Values x, Ops& ops) {
  if (node.IsAnyOf({"Split"})) return Split(node, x, ops);
  if (node.IsAnyOf({"TopK"})) return TopK(node, x, ops);
  if (!node.output() || x.empty() || !x[0]) return BadInput("it has no operand or no result");
  ABSL_ASSIGN_OR_RETURN(Value * result, LowerOneResult(node, std::move(x), ops));
  return Values{result};
}

}  // namespace npuc::openvino
