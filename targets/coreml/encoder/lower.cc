// Writes an encoder graph with fixed shapes in MIL, node by node. Floats become fp16, and integers
// int32.
#include "targets/coreml/encoder/lower.h"

#include "ir/encoder_graph.h"
#include "ir/ops.h"
#include "passes/lower/canonical_form.h"
#include "passes/utils/edits.h"
#include "passes/utils/matrices.h"
#include "passes/utils/tables.h"
#include "targets/coreml/neural_engine.h"
#include "targets/coreml/passes/formulas.h"
#include "targets/coreml/passes/linear.h"
#include "weights/views/cast.h"

namespace npuc::coreml {
namespace {

class EncoderLowering {
 public:
  explicit EncoderLowering(PassContext& context) : context_(context) {
    lowered_.SetOpset(mil::kDomain, mil::kOpset);
  }

  StatusOr<Model> Run() && {
    const Graph& graph = context_.graph();
    for (const Value* input : graph.inputs())
      values_[input] = builder_.Input(input->name(), mil::DimsOf(input), DType::kInt32);
    for (const Node* node : graph.nodes()) {
      if (values_.contains(node->output())) continue;
      builder_.SetPlace(node->name,
                        {node->origin.layer, context_.pass_name(), node->origin.source_nodes});
      Status status = Lower(*node);
      status.Update(builder_.status());
      ABSL_RETURN_IF_ERROR(UnsupportedAt(*node, status));
      context_.Count();
    }
    Value& result = *values_.at(graph.outputs()[0]);
    lowered_.graph->Rename(result, graph.outputs()[0]->name());
    lowered_.graph->AddOutput(result);
    return std::move(lowered_);
  }

 private:
  Value* Of(const Value* value) {
    Value*& ours = values_[value];
    if (ours) return ours;
    const Tensor data = *value->constant();
    if (IsActivationType(data.dtype()))
      return ours = builder_.Constant("constant", CastFinite(data, DType::kFloat16));
    ours = builder_.Integers("integers", data.SmallInts().value_or(Ints()));
    if (value->name() == kEncoderPositionsName) lowered_.graph->Rename(*ours, value->name());
    return ours;
  }

  static Ints IntsOf(const Value* constant) { return *constant->constant()->SmallInts(); }

  Status Lower(const Node& node) {
    if (MatrixOf(node)) {
      const auto sum = As<op::Add>(SoleReader(*node.output()));
      const bool has_bias =
          sum && sum->node().input(1)->constant() && sum->node().input(1)->type.rank() == 1;
      ABSL_ASSIGN_OR_RETURN(
          const std::vector<Value*> parts,
          linears_.Lower(node, std::array{Of(node.input(0))}, {node.output()->type.dim(-1).size()},
                         has_bias ? sum->node().input(1) : nullptr));
      values_[has_bias ? sum->y() : node.output()] = parts[0];
    } else if (node.IsAnyOf({"Split"})) {
      const std::vector<Value*> parts =
          builder_.Split(Of(node.input(0)), IntsOf(node.input(1)), node.attributes.Int("axis"));
      for (const Value* part : node.outputs()) values_[part] = parts[part->index()];
    } else {
      Value* result = ResultOf(node);
      if (!result) return BadInput("npuc has no form of this operator for Core ML");
      values_[node.output()] = result;
    }
    return OkStatus();
  }

  // Null for an operator that no encoder graph has.
  Value* ResultOf(const Node& node) {
    static const std::map<std::string_view, std::string_view> same = {
        {"Add", "add"},     {"Sub", "sub"},        {"Mul", "mul"},   {"Div", "real_div"},
        {"Max", "maximum"}, {"Min", "minimum"},    {"Relu", "relu"}, {"Sqrt", "sqrt"},
        {"Tanh", "tanh"},   {"Sigmoid", "sigmoid"}};
    const std::string& type = node.op_type;
    const Attributes& given = node.attributes;
    if (const std::optional<Tensor> table = TokenTableOf(node))
      return builder_.Gather(builder_.Table(*table, EngineOf(context_.device()).rounds_table),
                             Of(node.input(1)), 0);
    Value* x = Of(node.input(0));
    if (type == "Reshape") {
      // The -1 stays, so that reading the package back can open its shapes again.
      Ints shape = IntsOf(node.input(1));
      std::ranges::replace(shape, 0, 1);
      return builder_.Add(mil::kReshape.type, {x}, {{"shape", shape}});
    }
    if (type == "ReduceMax" || type == "ReduceSum")
      return builder_.Add(type == "ReduceMax" ? "reduce_max" : "reduce_sum", {x},
                          {{"axes", IntsOf(node.input(1))}, {"keep_dims", 1}});
    std::vector<Value*> all;
    for (const Value* input : node.inputs()) all.push_back(Of(input));
    if (same.contains(type)) return builder_.Add(same.at(type), all);
    if (type == "Cast" && x->type.dtype == DType::kFloat16) return x;
    if (type == "Cast") return builder_.Add("cast", {x}, {{"dtype", std::string("fp16")}});
    if (type == "Concat") return builder_.Concat(all, given.Int("axis"));
    if (type == "Gather") return builder_.Gather(x, all[1], 0);
    if (type == "MatMul") return builder_.MatMul(x, all[1], /*transposes_y=*/false);
    if (type == "Softmax") return builder_.Add("softmax", {x}, {{"axis", -1}});
    if (type == "Transpose")
      return builder_.Add("transpose", {x}, {{"perm", *given.Get<Ints>("perm")}});
    if (type == "Gelu")
      return builder_.Add(
          "gelu", {x},
          {{"mode", std::string(op::Gelu(node).is_tanh() ? "TANH_APPROXIMATION" : "EXACT")}});
    if (As<op::RmsNorm>(&node)) return RmsNorm(builder_, x, all[1], given.Float("epsilon"));
    if (type != "LayerNormalization") return nullptr;
    return builder_.Add(
        "add", {RmsNorm(builder_, Centered(builder_, x), all[1], given.Float("epsilon")), all[2]});
  }

  PassContext& context_;
  Model lowered_;
  mil::Builder builder_{lowered_.graph->return_node()};
  LinearLowering linears_{builder_, context_, /*keeps_blocks=*/false};
  std::map<const Value*, Value*> values_;
};

Status LowerEncoder(PassContext& context) {
  ABSL_ASSIGN_OR_RETURN(context.model(), EncoderLowering(context).Run());
  return OkStatus();
}

const Registered kPass({std::string(kLowerEncoder),
                        "For coreml: writes an encoder in MIL",
                        {{"", LowerEncoder}},
                        Stage::kFixed});

}  // namespace
}  // namespace npuc::coreml
