#include "ir/decoder_forms.h"

#include "ir/ops.h"

namespace npuc {
namespace {

Value* SumOfEachRow(GraphBuilder& builder, Value* matrix) {
  if (builder.model().opset("") < 13)
    return builder.Add("ReduceSum", {matrix}, {{"axes", Ints{1}}, {"keepdims", 0}});
  return builder.Add("ReduceSum", {matrix, builder.Integers({1})}, {{"keepdims", 0}});
}

}  // namespace

Value* AddRmsNorm(GraphBuilder& builder, Value* x, Value* gain, float epsilon) {
  return builder.Add(op::RmsNorm::kInfo.name, {x, gain},
                     {{"epsilon", epsilon}, {"axis", -1}, {"stash_type", 1}});
}

Node& AddSkipRmsNorm(GraphBuilder& builder, Value* x, Value* skip, Value* gain, float epsilon,
                     bool with_sum) {
  const OpName op = op::SkipRmsNorm::kInfo.name;
  const Attributes attributes = {{"epsilon", epsilon}};
  return with_sum ? builder.AddNode(op, {x, skip, gain}, attributes, {true, false, false, true})
                  : builder.AddNode(op, {x, skip, gain}, attributes, {true});
}

Value* AddNormOfEachHead(GraphBuilder builder, Value* rows, int64_t heads, Value* gain,
                         float epsilon) {
  const int64_t size = gain->type.dim(0).size();
  Value* normed = AddRmsNorm(builder, builder.Reshape(rows, {0, -1, size}), gain, epsilon);
  Value* joined = builder.Reshape(normed, {0, -1, heads * size});
  joined->type = rows->type.WithDim(2, heads * size);
  return joined;
}

Value* UndoNormalization(GraphBuilder builder, Value* mixed, Value* scores, int64_t chosen) {
  Value* shares = builder.Add("Softmax", {builder.Cast(scores, DType::kFloat32)}, {{"axis", -1}});
  Value* largest =
      builder.AddNode({"", "TopK"}, {shares, builder.Integers({chosen})}, {}, {true, true})
          .output();
  return ScaleEachRow(builder, mixed,
                      builder.Cast(SumOfEachRow(builder, largest), mixed->type.dtype));
}

Value* ScaleEachRow(GraphBuilder& builder, Value* rows, Value* factors) {
  std::vector<Value*> dims;
  for (int axis = 0; axis + 1 < rows->type.rank(); ++axis)
    dims.push_back(builder.Dimension(rows, axis, true));
  dims.push_back(builder.Integers({1}));
  Value* result = builder.Add(
      "Mul", {rows, builder.Add("Reshape", {factors, builder.Add("Concat", dims, {{"axis", 0}})})});
  result->type = rows->type;
  return result;
}

bool NormalizeRouting(Model& model, Node& node, const std::string& pass) {
  constexpr std::string_view kKey = "normalize_routing_weights";
  if ((!As<op::MoE>(&node) && !As<op::QMoE>(&node)) || node.attributes.Int(kKey) != 0 ||
      node.attributes.Int("use_sparse_mixer") != 0 || !node.output() ||
      node.output()->type.rank() < 2 || !node.input(1) || node.input(1)->type.rank() != 2) {
    return false;
  }
  node.attributes.Set(kKey, 1);
  Value& mixed = *node.output();
  const std::vector<Use> readers = mixed.uses();
  const GraphBuilder builder(model, node.next(), node.name + "/share",
                             {node.origin.layer, pass, node.origin.source_nodes});
  Value* result = UndoNormalization(builder, &mixed, node.input(1), node.attributes.Int("k", 1));
  for (const Use& use : readers) use.node->SetInput(use.slot, result);
  // The name goes with the meaning.
  const std::string name = mixed.name();
  node.graph()->Rename(mixed, node.graph()->UniqueValueName(name + ".normalized"));
  node.graph()->Rename(*result, name);
  result->source = std::exchange(mixed.source, {mixed.name()});
  return true;
}

CacheLengths CacheLengths::OfMask(GraphBuilder builder, Value* mask) {
  Value* ones = builder.Cast(mask, DType::kInt64);
  Value* count = SumOfEachRow(builder, ones);
  Value* last = builder.Cast(builder.Add("Sub", {count, builder.Integers({1})}), DType::kInt32);
  Value* total = builder.Dimension(mask, 1);
  return {last, builder.Cast(total, DType::kInt32), total};
}

CacheLengths CacheLengths::OfCache(GraphBuilder builder, Value* past, Value* rows) {
  Value* total = builder.Add("Add", {builder.Dimension(past, 2), builder.Dimension(rows, 1)});
  Value* last = builder.Add("Sub", {total, builder.Integer(1)});
  Value* each = builder.Add("Expand", {last, builder.Dimension(rows, 0, true)});
  return {builder.Cast(each, DType::kInt32), builder.Cast(total, DType::kInt32), total};
}

}  // namespace npuc
