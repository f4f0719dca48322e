#include "targets/coreml/checks/to_onnx.h"

#include <absl/container/flat_hash_map.h>

#include <map>

#include "ir/builder.h"
#include "targets/coreml/mil/decode_step.h"
#include "targets/coreml/mil/ops.h"
#include "targets/coreml/packages.h"
#include "weights/cast.h"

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

using CacheParts = std::vector<std::pair<const Value*, const Value*>>;

// The parts of a cache as they come in and go out. A single one, unless the program does nothing
// with the whole but split it along its channels, and join the new one from parts of those sizes.
CacheParts PartsOf(const Value& cache, const Value& updated) {
  const Node* split = cache.uses().size() == 1 ? cache.uses()[0].node : nullptr;
  const Node* concat = updated.uses().size() == 1 ? updated.producer() : nullptr;
  const auto is = [](const Node* node, std::string_view type) {
    return node && node->op_type == type && node->attributes.Int("axis") == 1;
  };
  if (!is(split, "split") || !is(concat, "concat") ||
      !std::ranges::equal(split->outputs(), concat->inputs(), {}, &Value::type, &Value::type)) {
    return {{&cache, &updated}};
  }
  CacheParts parts;
  for (const Value* part : split->outputs()) parts.emplace_back(part, concat->input(part->index()));
  return parts;
}

class Translator {
 public:
  Emulation Translate(const Graph& program) && {
    result_.model.SetOpset("", kOpset);
    const auto named = [](const std::vector<Value*>& values, std::string_view name) {
      return *std::ranges::find(values, name, &Value::name);
    };
    std::array<CacheParts, 2> caches;
    std::vector<const Value*> inputs(program.inputs().begin(), program.inputs().end());
    std::vector<const Value*> outputs(program.outputs().begin(), program.outputs().end());
    std::set<const Node*> skipped;
    for (const int half : {0, 1}) {
      const Value* cache = named(program.inputs(), mil::kCaches[half]);
      const Value* updated = named(program.outputs(), mil::kNewCaches[half]);
      std::erase(inputs, cache);
      std::erase(outputs, updated);
      caches[half] = PartsOf(*cache, *updated);
      if (caches[half][0].first != cache)
        skipped.insert({caches[half][0].first->producer(), updated->producer()});
      for (const auto& [part, new_part] : caches[half]) inputs.push_back(part);
    }

    for (const Value* input : inputs)
      values_[input] = graph().AddInput(input->name(), input->type.As(Widened(input->type.dtype)));
    for (const Node* node : program.nodes()) {
      if (!mil::IsConstexpr(*node) && !skipped.contains(node)) Translate(*node);
    }
    for (const Value* output : outputs) Publish(Operand(output), output->name());
    for (const int half : {0, 1}) {
      for (const auto& [part, new_part] : caches[half]) {
        result_.caches[half].emplace_back(part->name(), graph().UniqueValueName("new_cache"));
        Publish(Operand(new_part), result_.caches[half].back().second);
      }
    }
    if (!peaks_.empty()) Publish(builder_.Add("Concat", peaks_, {{"axis", 0}}), kPeaks);
    return std::move(result_);
  }

 private:
  Graph& graph() const { return *result_.model.graph; }

  void Publish(Value* value, const std::string& name) {
    // Right behind its value, the copy is in the same segment, and so a large cache is not kept.
    Node* position = value->producer() ? value->producer()->next() : graph().return_node();
    Value* copy = GraphBuilder(result_.model, position, name).Add("Identity", {value});
    graph().Rename(*copy, name);
    graph().AddOutput(*copy);
  }

  Value* Operand(const Value* value) {
    Value*& known = values_[value];
    if (!known) known = builder_.Constant(value->name(), *ElementsOf(*value));
    return builder_.Cast(known, Widened(known->type.dtype));
  }

  void Translate(const Node& node) {
    if (node.Is(mil::kLinear)) {
      // A matrix is widened as it is read, which is faster than a Cast.
      if (const std::optional<Tensor> matrix = ElementsOf(*node.input(1)))
        values_[node.input(1)] = builder_.Constant("matrix", CastFinite(*matrix, DType::kFloat32));
    }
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
