#include "targets/coreml/checks/to_onnx.h"

#include <absl/container/flat_hash_map.h>

#include <map>

#include "ir/builder.h"
#include "targets/coreml/mil/ops.h"
#include "targets/coreml/packages.h"

namespace npuc::coreml {
namespace {

constexpr int64_t kOpset = 21;

const std::map<std::string_view, const char*> kSameInOnnx = {
    {"abs", "Abs"},      {"sigmoid", "Sigmoid"},
    {"tanh", "Tanh"},    {"add", "Add"},
    {"sub", "Sub"},      {"mul", "Mul"},
    {"real_div", "Div"}, {"maximum", "Max"},
    {"select", "Where"}, {"less_equal", "LessOrEqual"},
};

DType Widened(DType dtype) { return dtype == DType::kFloat16 ? DType::kFloat32 : dtype; }

class Translator {
 public:
  Emulation Translate(const Graph& program) && {
    result_.model.SetOpset("", kOpset);
    for (const Value* input : program.inputs())
      values_[input] = graph().AddInput(input->name(), input->type.As(Widened(input->type.dtype)));
    for (const Node* node : program.nodes()) {
      if (!mil::IsConstexpr(*node)) Translate(*node);
    }
    for (const Value* output : program.outputs()) Publish(Operand(output), output->name());
    if (!peaks_.empty()) Publish(builder_.Add("Concat", peaks_, {{"axis", 0}}), kPeaks);
    return std::move(result_);
  }

 private:
  Graph& graph() const { return *result_.model.graph; }

  void Publish(Value* value, const std::string& name) {
    Value* copy = builder_.Add("Identity", {value});
    graph().Rename(*copy, name);
    graph().AddOutput(*copy);
  }

  // Matrices stay in fp16 until they are used, which halves the memory.
  Value* Operand(const Value* value) {
    Value*& known = values_[value];
    if (!known) known = builder_.Constant(value->name(), *ElementsOf(*value));
    return builder_.Cast(known, Widened(known->type.dtype));
  }

  void Translate(const Node& node) {
    std::vector<Value*> x;
    for (const Value* input : node.inputs()) x.push_back(Operand(input));
    const Attributes axis = {{"axis", node.attributes.Int("axis")}};
    if (node.op_type == "split") {
      Value* sizes = builder_.Integers(*node.attributes.Get<Ints>("split_sizes"));
      Node& split = builder_.AddNode({"", "Split"}, {x[0], sizes}, axis, {});
      for (const Value* part : node.outputs())
        values_[part] =
            split.AddOutput(graph().UniqueValueName(split.name), part->type.As(DType::kFloat32));
    } else if (node.Is(mil::kReshape)) {
      values_[node.output()] = builder_.Reshape(x[0], mil::DimsOf(node.output()));
    } else if (node.op_type == "concat" || node.op_type == "gather") {
      values_[node.output()] =
          builder_.Add(node.op_type == "concat" ? "Concat" : "Gather", x, axis);
    } else {
      Value* y = Compute(node, x);
      values_[node.output()] = node.output()->type.dtype == DType::kFloat16 ? Rounded(node, y) : y;
    }
  }

  Value* Compute(const Node& node, const std::vector<Value*>& x) {
    const Attributes& given = node.attributes;
    const std::string& type = node.op_type;
    if (kSameInOnnx.contains(type)) return builder_.Add(kSameInOnnx.at(type), x);
    if (type == "silu") return builder_.Add("Mul", {x[0], builder_.Add("Sigmoid", x)});
    if (type == "softmax") return builder_.Add("Softmax", x, {{"axis", given.Int("axis")}});
    if (type == "gelu")
      return builder_.Add("Gelu", x,
                          {{"approximate", given.String("mode") == "EXACT" ? "none" : "tanh"}});
    if (type == "rsqrt") {
      Value* sum =
          builder_.Add("Add", {x[0], builder_.Scalar(DType::kFloat32, given.Float("epsilon"))});
      return builder_.Add("Reciprocal", {builder_.Add("Sqrt", {sum})});
    }
    if (type == "matmul") {
      const bool transposes = given.Int("transpose_y") != 0;
      return builder_.Add("MatMul",
                          {x[0], transposes ? builder_.Transpose(x[1], {0, 1, 3, 2}) : x[1]});
    }
    if (node.Is(mil::kLinear)) {
      Value* rows = builder_.Reshape(x[0], {-1, node.input(0)->type.dim(-1).size()});
      return builder_.Reshape(builder_.Add("Gemm", {rows, x[1], x[2]}, {{"transB", 1}}),
                              mil::DimsOf(node.output()));
    }
    return builder_.Add(type == "reduce_max" ? "ReduceMax" : "ReduceMean",
                        {x[0], builder_.Integers(*given.Get<Ints>("axes"))});
  }

  Value* Rounded(const Node& node, Value* y) {
    peaks_.push_back(builder_.Add("ReduceMax", {builder_.Reshape(builder_.Add("Abs", {y}), {-1})}));
    result_.watched.push_back(&node);
    y->type.dtype = DType::kFloat32;
    return builder_.Cast(builder_.Cast(y, DType::kFloat16), DType::kFloat32);
  }

  Emulation result_;
  GraphBuilder builder_{result_.model, graph().return_node(), ""};
  absl::flat_hash_map<const Value*, Value*> values_;
  std::vector<Value*> peaks_;
};

}  // namespace

Emulation ToOnnx(const Model& program) { return Translator().Translate(*program.graph); }

}  // namespace npuc::coreml
