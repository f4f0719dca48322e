#include "ir/recurrent_forms.h"

namespace npuc {

Stateful AddCausalConvolution(GraphBuilder builder, Value* x, Value* kernel, Value* bias,
                              Value* past) {
  Value* joined = builder.Add("Concat", {past, x}, {{"axis", 2}});
  std::vector operands = {joined, kernel};
  if (bias) operands.push_back(bias);
  Value* result = builder.Add("Conv", operands, {{"group", kernel->type.dim(0).size()}});
  result->type = x->type;
  Value* present = builder.Add("Slice", {joined, builder.Integers({1 - kernel->type.dim(2).size()}),
                                         builder.Integers({INT64_MAX}), builder.Integers({2})});
  present->type = past->type;
  return {result, present};
}

Stateful AddDeltaRule(GraphBuilder builder, const DeltaOperands& operands, Value* past) {
  const Dim batch = past->type.dim(0);
  const int64_t heads = past->type.dim(1).size();
  const int64_t key_size = past->type.dim(2).size();
  const int64_t value_size = past->type.dim(3).size();
  // A token's part of each operand is a row for each head, so that the products are MatMuls.
  const std::pair<Value*, int64_t> scanned[] = {{operands.queries, key_size},
                                                {operands.keys, key_size},
                                                {operands.values, value_size},
                                                {operands.kept, 1},
                                                {operands.rate, 1}};
  std::vector inputs = {past};
  for (const auto& [operand, size] : scanned)
    inputs.push_back(builder.Reshape(operand, {0, 0, heads, 1, size}));
  Node& scan = builder.AddNode({"", "Scan"}, inputs,
                               {{"num_scan_inputs", std::ssize(scanned)},
                                {"scan_input_axes", Ints(std::size(scanned), 1)},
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
  Value* kept = input("kept", 1, 1);
  Value* rate = input("rate", 1, 1);
  GraphBuilder step(builder.model(), body.return_node(), scan.name);
  state = step.Add("Mul", {state, kept});
  Value* surprise =
      step.Add("Mul", {step.Add("Sub", {value, step.Add("MatMul", {key, state})}), rate});
  state =
      step.Add("Add", {state, step.Add("MatMul", {step.Transpose(key, {0, 1, 3, 2}), surprise})});
  body.AddOutput(*state);
  body.AddOutput(*step.Add("MatMul", {query, state}));
  scan.attributes.Set("body", &body);

  scan.output(0)->type = past->type;
  scan.output(1)->type = {DType::kFloat32,
                          Shape{batch, operands.values->type.dim(1), heads, 1, value_size}};
  return {builder.Reshape(scan.output(1), {0, 0, heads * value_size}), scan.output(0)};
}

}  // namespace npuc
