#include "targets/coreml/checks/to_onnx.h"

#include <absl/container/flat_hash_map.h>

#include <map>

#include "ir/builder.h"
#include "targets/coreml/checks/state.h"
#include "targets/coreml/mil/decode_step.h"
#include "targets/coreml/mil/ops.h"
#include "targets/coreml/packages.h"
#include "targets/coreml/stateful/names.h"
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
    {"minimum", "Min"},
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
  StatusOr<Emulation> Translate(const Graph& program) && {
    result_.model.SetOpset("", kOpset);
    std::array<CacheParts, 2> caches;
    std::vector<const Value*> inputs(program.inputs().begin(), program.inputs().end());
    std::vector<const Value*> outputs(program.outputs().begin(), program.outputs().end());
    std::set<const Node*> skipped;
    for (const int half : {0, 1}) {
      const Value* cache = Take(inputs, mil::kCaches[half]);
      const Value* updated = Take(outputs, mil::kNewCaches[half]);
      if (!cache != !updated)
        return BadInput("it takes a cache that it does not give, or the reverse");
      if (!cache) continue;
      caches[half] = PartsOf(*cache, *updated);
      if (caches[half][0].first != cache)
        skipped.insert({caches[half][0].first->producer(), updated->producer()});
      for (const auto& [part, new_part] : caches[half]) inputs.push_back(part);
    }
    state_ = Take(inputs, stateful::kState);
    if (state_) images_[state_];

    for (const Value* input : inputs)
      values_[input] = graph().AddInput(input->name(), input->type.As(Widened(input->type.dtype)));
    for (const Node* node : program.nodes()) {
      if (std::ranges::any_of(node->inputs(),
                              [&](const Value* x) { return images_.contains(x); })) {
        ABSL_RETURN_IF_ERROR(Within(TranslateAccess(*node), Describe(*node)));
      } else if (node->Is(mil::kSliceUpdate) || node->Is(mil::kReadState) ||
                 node->Is(mil::kWriteState)) {
        return BadInput(Describe(*node), " is not on the state ", stateful::kState);
      } else if (!mil::IsConstexpr(*node) && !skipped.contains(node)) {
        Translate(*node);
      }
    }
    for (const Value* output : outputs) {
      if (!images_.contains(output)) Publish(Operand(output), output->name());
    }
    for (const int half : {0, 1}) {
      for (const auto& [part, new_part] : caches[half])
        PublishCache(half, part->name(), Operand(new_part));
    }
    for (const auto& [slot, first] : first_slots_) {
      PublishCache(2 * slot < state_->type.dim(0).size() ? 0 : 1, first->name(),
                   SlotIn(images_[outputs.back()], slot));
    }
    if (!peaks_.empty()) Publish(builder_.Add("Concat", peaks_, {{"axis", 0}}), kPeaks);
    return std::move(result_);
  }

 private:
  // A version of the state, or a tensor that was read from one: the slots that this call wrote.
  using Image = std::map<int64_t, Value*>;

  Graph& graph() const { return *result_.model.graph; }

  static const Value* Take(std::vector<const Value*>& values, std::string_view name) {
    const auto found = std::ranges::find(values, name, &Value::name);
    if (found == values.end()) return nullptr;
    const Value* value = *found;
    values.erase(found);
    return value;
  }

  void PublishCache(int half, const std::string& past, Value* present) {
    result_.caches[half].emplace_back(past, graph().UniqueValueName("new_cache"));
    Publish(present, result_.caches[half].back().second);
  }

  Value* SlotIn(const Image& image, int64_t slot) {
    Value*& first = first_slots_[slot];
    if (!first)
      first = graph().AddInput(graph().UniqueValueName("slot"),
                               state_->type.As(DType::kFloat32).WithDim(0, 1));
    return image.contains(slot) ? image.at(slot) : first;
  }

  Status TranslateAccess(const Node& node) {
    if (node.Is(mil::kReadState) || node.Is(mil::kWriteState)) {
      if (!images_.contains(node.inputs().back())) return BadInput("it replaces the whole state");
      images_[node.output()] = Image(images_[node.inputs().back()]);
      return OkStatus();
    }
    const bool is_slice =
        node.Is(mil::kSlice) || (node.Is(mil::kSliceUpdate) && !images_.contains(node.input(1)));
    const std::optional<int64_t> slot =
        is_slice && state_->type.rank() == 4 ? SlotOf(node) : std::nullopt;
    if (!slot || !images_.contains(node.input(0)))
      return BadInput("it uses more of the state than one slot");
    Image image = images_[node.input(0)];
    Value* cache = SlotIn(image, *slot);
    if (node.Is(mil::kSlice)) {
      values_[node.output()] = cache;
      return OkStatus();
    }
    const auto position = [&](int corner) {
      Value* index = builder_.Add("Gather", {Operand(node.input(corner)), builder_.Integers({2})});
      return builder_.Cast(index, DType::kInt64);
    };
    const auto positions = [&](Value* first, Value* end) {
      return builder_.Add("Slice", {cache, first, end, builder_.Integers({2})});
    };
    image[*slot] =
        builder_.Add("Concat",
                     {positions(builder_.Integers({0}), position(2)), Operand(node.input(1)),
                      positions(position(3), builder_.Integers({INT32_MAX}))},
                     {{"axis", 2}});
    image[*slot]->type = cache->type;
    images_[node.output()] = std::move(image);
    return OkStatus();
  }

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
    const Attributes axis = {{"axis", node.attributes.Int("axis")}};
    if (const std::optional<Tensor> table = node.input(0)->constant();
        table && node.op_type == "gather") {
      // Only the rows that are looked up are read and widened.
      Value* rows = builder_.Add(
          "Gather", {builder_.Constant("table", *table), Operand(node.input(1))}, axis);
      values_[node.output()] = builder_.Cast(rows, DType::kFloat32);
      return;
    }
    std::vector<Value*> x;
    for (const Value* input : node.inputs()) x.push_back(Operand(input));
    const auto list = [&](const char* name) { return *node.attributes.Get<Ints>(name); };
    if (node.op_type == "split") {
      Value* sizes = builder_.Integers(list("split_sizes"));
      Node& split = builder_.AddNode({"", "Split"}, {x[0], sizes}, axis, {});
      for (const Value* part : node.outputs())
        values_[part] =
            split.AddOutput(graph().UniqueValueName(split.name), part->type.As(DType::kFloat32));
    } else if (node.op_type == "transpose") {
      values_[node.output()] = builder_.Transpose(x[0], list("perm"));
    } else if (node.Is(mil::kSlice)) {
      values_[node.output()] = builder_.Add(
          "Slice", {x[0], builder_.Integers(list("begin")), builder_.Integers(list("end"))});
    } else if (node.Is(mil::kReshape) || node.op_type == "expand_dims") {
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
  const Value* state_ = nullptr;
  std::map<const Value*, Image> images_;
  // The inputs that stand for the state's slots.
  Image first_slots_;
};

}  // namespace

StatusOr<Emulation> ToOnnx(const Model& program) { return Translator().Translate(*program.graph); }

}  // namespace npuc::coreml
