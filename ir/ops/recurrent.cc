#include "ir/ops/recurrent.h"

#include "ir/builder.h"
#include "ir/ops/checks.h"

namespace npuc::op {

ResultTypes CausalConv::Infer(const Node& node) {
  ABSL_RETURN_IF_ERROR(RequireOperands(node, kInfo, {kInput, kKernel, kPast}));
  const Type& kernel = node.input(kKernel)->type;
  if (kernel.rank() != 3 || !kernel.static_dims() || kernel.dim(2).size() < 2 || !node.output(1))
    return BadInput("it needs a kernel of [channels, 1, taps], and gives a state");
  return std::vector{node.input(kInput)->type, node.input(kPast)->type};
}

std::vector<Value*> CausalConv::Expand(const Node& node, GraphBuilder& builder) {
  Value* kernel = node.input(kKernel);
  Value* past = node.input(kPast);
  Value* joined = builder.Add("Concat", {past, node.input(kInput)}, {{"axis", 2}});
  std::vector operands = {joined, kernel};
  if (node.input(kBias)) operands.push_back(node.input(kBias));
  Value* result = builder.Add("Conv", operands, {{"group", kernel->type.dim(0).size()}});

  const int64_t kept = kernel->type.dim(2).size() - 1;
  if (!node.input(kRealTokens)) {
    return {result, builder.Add("Slice", {joined, builder.Integers({-kept}),
                                          builder.Integers({INT64_MAX}), builder.Integers({2})})};
  }
  Value* offsets =
      builder.Add("Range", {builder.Integer(0), builder.Integer(kept), builder.Integer(1)});
  Value* places = builder.Add("Expand", {builder.Add("Add", {node.input(kRealTokens), offsets}),
                                         builder.Add("Shape", {past})});
  return {result, builder.Add("GatherElements", {joined, places}, {{"axis", 2}})};
}

std::optional<Recurrence> Recurrence::Of(const Node& node) {
  return As<DeltaRule>(&node) || As<SelectiveScan>(&node) ? std::optional(Recurrence(node))
                                                          : std::nullopt;
}

bool Recurrence::is_delta_rule() const { return node().Is(DeltaRule::kInfo.name); }

ResultTypes Recurrence::Infer(const Node& node) {
  ABSL_RETURN_IF_ERROR(
      RequireOperands(node, DeltaRule::kInfo, {kQueries, kKeys, kValues, kLogDecay, kRate, kPast}));
  const Type& state = node.input(kPast)->type;
  const Type& values = node.input(kValues)->type;
  const std::optional<Ints> dims = state.WithDim(0, 1).static_dims();
  if (state.rank() != 4 || !dims || !Tensor::ByteSize(DType::kFloat32, *dims) || !node.output(1))
    return BadInput("it needs a state of [batch, heads, key size, value size], and gives one");
  return std::vector<Type>{
      {DType::kFloat32, Shape{values.dim(0), values.dim(1), (*dims)[1] * (*dims)[3]}}, state};
}

std::vector<Value*> Recurrence::Expand(const Node& node, GraphBuilder& builder) {
  const Recurrence recurrence(node);
  Value* past = node.input(kPast);
  const Dim batch = past->type.dim(0);
  const int64_t heads = recurrence.heads();
  const int64_t key_size = recurrence.width(kKeys);
  const int64_t value_size = recurrence.width(kValues);
  std::vector<Value*> operands = node.inputs();
  operands[kLogDecay] = builder.Add("Exp", {operands[kLogDecay]});
  if (Value* count = node.input(kRealTokens)) {
    Value* places = builder.Add(
        "Range", {builder.Integer(0), builder.Dimension(operands[kRate], 1), builder.Integer(1)});
    Value* is_real = builder.Add("Less", {builder.Reshape(places, {1, -1, 1}), count});
    for (const auto& [slot, neutral] : {std::pair{kLogDecay, 1.0F}, {kRate, 0.0F}}) {
      operands[slot] =
          builder.Add("Where", {is_real, operands[slot], builder.Scalar(DType::kFloat32, neutral)});
    }
  }

  // A token's part of each operand is a row for each head, so that the products are MatMuls.

  std::vector inputs = {past};
  for (int slot = 0; slot < kPast; ++slot)
    inputs.push_back(builder.Reshape(operands[slot], {0, 0, heads, 1, recurrence.width(slot)}));
  Node& scan = builder.AddNode({"", "Scan"}, inputs,
                               {{"num_scan_inputs", int64_t{kPast}},
                                {"scan_input_axes", Ints(kPast, 1)},
                                {"scan_output_axes", Ints{1}}},
                               {true, true});

  Graph& body = *scan.AddBody();
  const auto input = [&](std::string_view name, int64_t rows, int64_t columns) {
    return body.AddInput(body.UniqueValueName(StrCat(scan.name, "/", name)),
                         {DType::kFloat32, Shape{batch, heads, rows, columns}});
  };
  Value* state = input("state", key_size, value_size);
  Value* query = input("query", 1, key_size);
  Value* key = input("key", 1, key_size);
  Value* value = input("value", 1, value_size);
  Value* decay = input("decay", 1, 1);
  Value* rate = input("rate", 1, 1);
  GraphBuilder step(builder.model(), body.return_node(), scan.name);
  state = step.Add("Mul", {state, decay});
  if (recurrence.is_delta_rule())
    value = step.Add("Sub", {value, step.Add("MatMul", {key, state})});
  Value* update = step.Add("Mul", {value, rate});
  state = step.Add("Add", {state, step.Add("MatMul", {step.Transpose(key, {0, 1, 3, 2}), update})});
  body.AddOutput(*state);
  body.AddOutput(*step.Add("MatMul", {query, state}));
  scan.attributes.Set("body", &body);

  scan.output(1)->type = {DType::kFloat32,
                          Shape{batch, operands[kValues]->type.dim(1), heads, 1, value_size}};
  return {builder.Reshape(scan.output(1), {0, 0, heads * value_size}), scan.output(0)};
}

std::optional<StateSlots> StateSlots::Of(const Node& node) {
  if (As<CausalConv>(&node))
    return StateSlots{StateKind::kConvolution, CausalConv::kPast, CausalConv::kRealTokens};
  if (!Recurrence::Of(node)) return std::nullopt;
  return StateSlots{StateKind::kRecurrent, Recurrence::kPast, Recurrence::kRealTokens};
}

}  // namespace npuc::op
