#include "targets/openvino/checks/to_onnx.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/numbers.h>

#include <numeric>

#include "ir/decoder_forms.h"
#include "ir/infer_types.h"
#include "targets/openvino/checks/experts_to_onnx.h"
#include "targets/openvino/checks/weights_to_onnx.h"
#include "targets/openvino/ir/reader.h"

namespace npuc::openvino {
namespace {

using Values = std::vector<Value*>;

StatusOr<Ints> IntegersOf(const Value* value) {
  const std::optional<Ints> ints =
      value->initializer() ? value->initializer()->SmallInts() : std::nullopt;
  if (!ints || ints->empty()) return BadInput("'", value->name(), "' is no constant of integers");
  return *ints;
}

StatusOr<int64_t> AxisOf(const Node& layer) {
  int64_t axis = 0;
  if (!absl::SimpleAtoi(layer.attributes.String("axis"), &axis))
    return BadInput("its axis is no integer");
  return axis;
}

// Whether an attribute that has only two values has the first.
StatusOr<bool> Is(const Node& layer, std::string_view key, std::string_view first = "true",
                  std::string_view second = "false") {
  const std::string_view given = layer.attributes.String(key);
  if (given != first && given != second) return BadInput("its ", key, " is '", given, "'");
  return given == first;
}

bool IsScalar(const Value* value, float expected) {
  return value->type.rank() == 0 && ScalarOf(value) == expected;
}

struct RmsNorm {
  // gain * (x * (1 / Sqrt(ReduceMean(x^2) + epsilon)))
  static std::optional<RmsNorm> EndingAt(const Node& layer) {
    const auto producer = [](const Node* node, int slot, std::string_view type) {
      return node ? ProducerIf(node->input(slot), type) : nullptr;
    };
    const Node* normed = layer.op_type == "Multiply" ? producer(&layer, 1, "Multiply") : nullptr;
    const Node* inverse = producer(normed, 1, "Divide");
    const Node* sum = producer(producer(inverse, 1, "Sqrt"), 0, "Add");
    const Node* mean = producer(sum, 0, "ReduceMean");
    const Node* square = producer(mean, 0, "Power");
    if (!square || square->input(0) != normed->input(0) || !IsScalar(square->input(1), 2) ||
        !IsScalar(inverse->input(0), 1) || !ScalarOf(sum->input(1)) ||
        IntegersOf(mean->input(1)).value_or(Ints()) != Ints{-1} ||
        mean->attributes.String("keep_dims") != "true" || !layer.input(0)->initializer()) {
      return std::nullopt;
    }
    return RmsNorm{normed->input(0), layer.input(0), *ScalarOf(sum->input(1))};
  }

  const Value* x;
  const Value* gain;
  float epsilon;
};

// ScatterUpdate(the last carried value, the round's number, a row), which gives that value again.
// Fails unless the Loop also makes a round for each token of the step.
StatusOr<const Node*> RowWriteOf(const Node& loop) {
  const auto is = [](const Value* value, const Ints& expected) {
    return IntegersOf(value).value_or(Ints()) == expected;
  };
  const auto is_true = [](const Value* value) {
    return value->initializer() && value->initializer()->SmallBytes() == "\1";
  };
  const Graph& body = *loop.bodies()[0];
  const Node* count = ProducerIf(loop.input(0), "Gather");
  const Node* shape = count ? ProducerIf(count->input(0), "ShapeOf") : nullptr;
  if (!shape || std::ranges::count(loop.inputs(), shape->input(0)) == 0 ||
      !is(count->input(1), {LoopForm::kTokenAxis}) || !is_true(loop.input(1)) ||
      !is_true(body.outputs()[0]))
    return BadInput("it does not make one round for each token");
  const Node* write = ProducerIf(body.outputs().back(), "ScatterUpdate");
  const Node* place = write ? ProducerIf(write->input(1), "Unsqueeze") : nullptr;
  if (!place || place->input(0) != body.inputs()[0] || write->input(0) != body.inputs().back() ||
      !is(write->input(3), {LoopForm::kTokenAxis}))
    return BadInput("its body does not write a row for each token");
  return write;
}

class Converter {
 public:
  explicit Converter(int64_t block_size) : block_size_(block_size) {}

  StatusOr<Model> Convert(const Graph& ir) && {
    model_.SetOpset("", kOpset);
    for (const Value* input : ir.inputs())
      values_[input] = graph().AddInput(input->name(), input->type);
    for (const Node* layer : ir.nodes()) {
      if (layer->op_type != "Tile") continue;
      ABSL_ASSIGN_OR_RETURN(ExpertBlock block,
                            Within(ExpertBlock::StartingAt(*layer), Describe(*layer)));
      within_experts_.insert(block.layers.begin(), block.layers.end());
      within_experts_.erase(block.last);
      experts_.emplace(block.last, std::move(block));
    }
    for (const Node* layer : ir.nodes()) {
      if (!within_experts_.contains(layer))
        ABSL_RETURN_IF_ERROR(Within(Add(*layer, graph()), Describe(*layer)));
    }
    if (within_experts_.contains(ir.outputs()[0]->producer()))
      return BadInput("its result is an inner value of experts");
    for (const Value* output : ir.outputs()) graph().AddOutput(*Of(output));
    graph().EraseUnread(graph().nodes());
    graph().RemoveUnusedConstants();
    for (const Value* constant : graph().initializers()) {
      if (constant->type.dtype == DType::kInt4)
        return BadInput("'", constant->name(),
                        "' is in none of the forms that the NPU plugin takes");
    }
    AssignPorts(graph());
    ABSL_RETURN_IF_ERROR(InferTypes(model_));
    return std::move(model_);
  }

 private:
  static constexpr int64_t kOpset = 23;

  Graph& graph() const { return *model_.graph; }

  Value* Of(const Value* value) {
    Value*& ours = values_[value];
    if (!ours) ours = graph().AddConstant(value->name(), *value->initializer());
    return ours;
  }

  Status Add(const Node& layer, Graph& into) {
    // No name of the IR starts so, since each comes from a node or a tensor of a model.
    GraphBuilder builder(model_, into.return_node(), StrCat("read back ", layer.name));
    const auto experts = experts_.find(&layer);
    std::vector<const Value*> operands(layer.inputs().begin(), layer.inputs().end());
    if (experts != experts_.end()) operands = {experts->second.x, experts->second.scores};
    Values x;
    for (const Value* operand : operands) {
      if (!operand->initializer() && !values_.contains(operand))
        return BadInput("it reads an inner value of experts");
      x.push_back(Of(operand));
    }
    if (layer.op_type == "Loop") return AddLoop(layer, x, builder);
    ABSL_ASSIGN_OR_RETURN(Value * result,
                          experts == experts_.end()
                              ? ResultOf(layer, x, builder)
                              : experts->second.ToOnnx(x[0], x[1], block_size_, builder));
    Node* node = result->producer();
    if (node) node->name = layer.name;
    for (const Value* theirs : layer.outputs()) {
      Value* ours = theirs->index() == 0 ? result : node->AddOutput(theirs->name());
      if (node && layer.op_type != "Assign") graph().Rename(*ours, theirs->name());
      values_[theirs] = ours;
    }
    if (layer.outputs().size() == 1) return OkStatus();
    ABSL_ASSIGN_OR_RETURN(const std::vector<Type> types, InferOutputTypes(model_, *node));
    for (size_t slot = 0; slot < types.size(); ++slot) node->outputs()[slot]->type = types[slot];
    return OkStatus();
  }

  // A Scan, which gathers the rows that the Loop's body writes one by one into its last value.
  Status AddLoop(const Node& layer, const Values& x, GraphBuilder& builder) {
    constexpr int64_t kAxis = LoopForm::kTokenAxis;
    const Graph& theirs = *layer.bodies()[0];
    const std::span sliced =
        std::span(x).first(x.size() - LoopForm::kCarried).subspan(LoopForm::kFirstSliced);
    ABSL_ASSIGN_OR_RETURN(const Node* write, RowWriteOf(layer));
    Values operands = {x[x.size() - LoopForm::kCarried]};
    operands.insert(operands.end(), sliced.begin(), sliced.end());
    Node& scan = builder.AddNode({"", "Scan"}, operands,
                                 {{"num_scan_inputs", std::ssize(sliced)},
                                  {"scan_input_axes", Ints(sliced.size(), kAxis)},
                                  {"scan_output_axes", Ints{kAxis}}},
                                 {true, true});
    scan.name = layer.name;
    Graph& body = *scan.AddBody();
    scan.attributes.Set("body", &body);
    GraphBuilder step(model_, body.return_node(), StrCat("read back ", layer.name));
    const Value* state = theirs.inputs()[1 + sliced.size()];
    values_[state] = body.AddInput(state->name(), state->type);
    for (const Value* token : std::span(theirs.inputs()).subspan(1, sliced.size())) {
      if (token->type.rank() <= kAxis)
        return BadInput("'", token->name(), "' has no axis of tokens");
      Value* part =
          body.AddInput(token->name(), {token->type.dtype, Shape(token->type.rank() - 1)});
      values_[token] = step.Add("Unsqueeze", {part, step.Integers({kAxis})});
    }
    for (const Node* inner : theirs.nodes()) {
      if (inner != write && inner->output() != write->input(1))
        ABSL_RETURN_IF_ERROR(Within(Add(*inner, body), Describe(*inner)));
    }
    if (!values_.contains(theirs.outputs()[1]) || !values_.contains(write->input(2)))
      return BadInput("its body computes no state or no row");
    body.AddOutput(*Of(theirs.outputs()[1]));
    body.AddOutput(*step.Add("Squeeze", {Of(write->input(2)), step.Integers({kAxis})}));
    for (const int slot : {0, 1}) {
      graph().Rename(*scan.output(slot), layer.output(slot)->name());
      scan.output(slot)->type = x[x.size() - LoopForm::kCarried + slot]->type;
      values_[layer.output(slot)] = scan.output(slot);
    }
    return OkStatus();
  }

  // CheckInterface() has seen that each state is assigned before the next is read.
  StatusOr<Value*> ReadState(const Node& layer) {
    ABSL_ASSIGN_OR_RETURN(Shape shape, ParseShape(layer.attributes.String("variable_shape")));
    ABSL_ASSIGN_OR_RETURN(state_, ids_.Accept(layer.attributes.String("variable_id")));
    return graph().AddInput(PastName(state_.kind, state_.layer),
                            {DType::kFloat32, std::move(shape)});
  }

  Value* WriteState(Value* state, GraphBuilder& builder) {
    Value* present = builder.Add("Identity", {state});
    graph().Rename(*present, PresentName(state_.kind, state_.layer));
    return present;
  }

  // A depthwise convolution, with a kernel of [channels, 1, 1, taps].
  static StatusOr<Value*> Convolve(const Node& layer, const Values& x, GraphBuilder& builder) {
    const Node* kernel = ProducerIf(layer.input(1), "Unsqueeze") ? x[1]->producer() : nullptr;
    if (!kernel || IntegersOf(kernel->input(1)).value_or(Ints()) != Ints{1})
      return BadInput("npuc writes only depthwise convolutions");
    return builder.Add("Conv", {x[0], kernel->input(0)}, {{"group", x[1]->type.dim(0).size()}});
  }

  // Multiply(MVN(x), gain), with or without an Add after it. Null for other layers.
  Value* LayerNormEndingAt(const Node& layer, GraphBuilder& builder) {
    const bool has_offset = layer.op_type == "Add";
    const Node* product = ProducerIf(has_offset ? layer.input(0) : layer.output(), "Multiply");
    const Node* mvn = product ? ProducerIf(product->input(0), "MVN") : nullptr;
    if (!mvn || !product->input(1)->initializer() ||
        (has_offset && layer.input(1)->type != product->input(1)->type))
      return nullptr;
    Values operands = {Of(mvn->input(0)), Of(product->input(1))};
    if (has_offset) operands.push_back(Of(layer.input(1)));
    return builder.Add("LayerNormalization", operands, Of(mvn->output())->producer()->attributes);
  }

  static StatusOr<Value*> Normalize(const Node& layer, Value* x, GraphBuilder& builder) {
    ABSL_ASSIGN_OR_RETURN(const Ints axes, IntegersOf(layer.input(1)));
    float epsilon = 0;
    if (!absl::SimpleAtof(layer.attributes.String("eps"), &epsilon) || axes.size() != 1 ||
        (axes[0] != -1 && axes[0] != x->type.rank() - 1)) {
      return BadInput("it is no norm over the last axis");
    }
    return builder.Add("LayerNormalization", {x, builder.Scalar(DType::kFloat32, 1)},
                       {{"axis", axes[0]}, {"epsilon", epsilon}});
  }

  static Value* SwapLastAxes(Value* x, GraphBuilder& builder) {
    Ints order(std::max(x->type.rank(), 2));
    std::iota(order.begin(), order.end(), 0);
    std::swap(order.back(), order[order.size() - 2]);
    return builder.Transpose(x, order);
  }

  static Value* Attend(const Values& x, GraphBuilder& builder) {
    Value* scores = builder.Add(
        "MatMul", {builder.Add("Mul", {x[0], x[4]}), builder.Transpose(x[1], {0, 1, 3, 2})});
    return builder.Add("MatMul",
                       {builder.Add("Softmax", {builder.Add("Add", {scores, x[3]})}), x[2]});
  }

  StatusOr<Value*> MatMul(const Node& layer, const Values& x, GraphBuilder& builder) const {
    ABSL_ASSIGN_OR_RETURN(const bool transposes, Is(layer, "transpose_b"));
    const auto weights = WeightForm::Of(layer.input(1));
    if (weights && transposes) return MultiplyBy(*weights, x[0], block_size_, builder);
    return builder.Add("MatMul", {x[0], transposes ? SwapLastAxes(x[1], builder) : x[1]});
  }

  static StatusOr<Value*> Gather(const Node& layer, const Values& x, GraphBuilder& builder) {
    ABSL_ASSIGN_OR_RETURN(const Ints axis, IntegersOf(layer.input(2)));
    if (layer.attributes.Has("batch_dims")) {
      if (layer.attributes.String("batch_dims") != "1" || axis != Ints{2} || x[0]->type.rank() != 3)
        return BadInput("npuc gathers by batch only on the last of three axes");
      Value* places = builder.Add("Unsqueeze", {x[1], builder.Integers({1})});
      return builder.Add("GatherElements",
                         {x[0], builder.Add("Expand", {places, builder.Add("Shape", {x[0]})})},
                         {{"axis", 2}});
    }
    const auto table = WeightForm::Of(layer.input(0));
    if (table && axis[0] == 0) return LookUpIn(*table, x[1], builder);
    return builder.Add("Gather", {x[0], x[1]}, {{"axis", axis[0]}});
  }

  // Converts the operators whose operands become attributes, or change order, in ONNX.
  static StatusOr<Value*> Respell(const Node& layer, const Values& x, GraphBuilder& builder) {
    const std::string& type = layer.op_type;
    if (type == "Slice") return builder.Add("Slice", {x[0], x[1], x[2], x[4], x[3]});
    if (type == "Pad")
      return builder.Add("Pad", {x[0], builder.Add("Concat", {x[1], x[2]}, {{"axis", 0}})});
    if (type == "CumSum") return builder.Add("CumSum", x);
    if (type == "Concat" || type == "Softmax") {
      ABSL_ASSIGN_OR_RETURN(const int64_t axis, AxisOf(layer));
      return builder.Add(type.c_str(), x, {{"axis", axis}});
    }
    if (type == "Transpose" || type == "VariadicSplit") {
      ABSL_ASSIGN_OR_RETURN(const Ints axes, IntegersOf(layer.input(1)));
      if (type == "Transpose") return builder.Transpose(x[0], axes);
      return builder.Add("Split", {x[0], x[2]}, {{"axis", axes[0]}});
    }
    if (type == "Broadcast") {
      ABSL_RETURN_IF_ERROR(Is(layer, "mode", "numpy", "bidirectional").status());
      return builder.Add("Expand", x);
    }
    if (type == "Gelu") {
      ABSL_ASSIGN_OR_RETURN(const bool is_tanh, Is(layer, "approximation_mode", "TANH", "ERF"));
      return builder.Add("Gelu", x, {{"approximate", is_tanh ? "tanh" : "none"}});
    }
    if (type == "TopK") return builder.Add("TopK", {x[0], builder.Reshape(x[1], {1})});
    if (type.starts_with("Reduce")) {
      ABSL_ASSIGN_OR_RETURN(const bool keeps, Is(layer, "keep_dims"));
      return builder.Add(type.c_str(), x, {{"keepdims", keeps ? 1 : 0}});
    }
    if (type != "Convert")
      return BadInput("npuc writes this operator only in experts or in a Loop");
    const ElementType* to = FindElementType(layer.attributes.String("destination_type"));
    if (!to) return BadInput("npuc does not know its destination_type");
    return builder.Add("Cast", x, {{"to", static_cast<int64_t>(to->dtype)}});
  }

  StatusOr<Value*> ResultOf(const Node& layer, const Values& x, GraphBuilder& builder) {
    const std::string& type = layer.op_type;
    if (const auto norm = RmsNorm::EndingAt(layer))
      return AddRmsNorm(builder, Of(norm->x), Of(norm->gain), norm->epsilon);
    if (Value* normed = LayerNormEndingAt(layer, builder)) return normed;
    if (type == "MVN") return Normalize(layer, x[0], builder);
    if (type == "ReadValue") return ReadState(layer);
    if (type == "Assign") return WriteState(x[0], builder);
    if (type == "MatMul") return MatMul(layer, x, builder);
    if (type == "Gather") return Gather(layer, x, builder);
    if (type == "ScaledDotProductAttention") return Attend(x, builder);
    if (type == "Unsqueeze" && x[1]->type.dtype == DType::kInt32)
      return builder.Add("Unsqueeze", {x[0], builder.Integers(IntegersOf(x[1]).value_or(Ints()))});
    if (type == "GroupConvolution") return Convolve(layer, x, builder);
    if (type == "Swish" && x.size() == 1)
      return builder.Add("Mul", {x[0], builder.Add("Sigmoid", x)});
    const std::string_view same = FindOperator(type)->in_onnx;
    return same.empty() ? Respell(layer, x, builder) : builder.Add({"", same}, x);
  }

  int64_t block_size_;
  Model model_;
  absl::flat_hash_map<const Value*, Value*> values_;
  StateIds ids_;
  // The state that was read last.
  Port state_;
  // Each block of experts by its last layer, and all their other layers.
  absl::flat_hash_map<const Node*, ExpertBlock> experts_;
  absl::flat_hash_set<const Node*> within_experts_;
};

}  // namespace

StatusOr<Model> ToOnnx(const Graph& ir, int64_t block_size) {
  return Converter(block_size).Convert(ir);
}

}  // namespace npuc::openvino
