#include "targets/coreml/checks/to_onnx.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_join.h>

#include <map>

#include "ir/builder.h"
#include "ir/encoder_graph.h"
#include "ir/interface.h"
#include "support/paths.h"
#include "targets/coreml/checks/state.h"
#include "targets/coreml/mil/compressed.h"
#include "targets/coreml/mil/decode_step.h"
#include "targets/coreml/mil/ops.h"
#include "targets/coreml/packages.h"
#include "targets/coreml/stateful/names.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"

namespace npuc::coreml {
namespace {

constexpr int64_t kOpset = 21;

const std::map<std::string_view, const char*> kSameInOnnx = {
    {"abs", "Abs"},      {"sigmoid", "Sigmoid"},
    {"tanh", "Tanh"},    {"add", "Add"},
    {"sub", "Sub"},      {"mul", "Mul"},
    {"real_div", "Div"}, {"maximum", "Max"},
    {"select", "Where"}, {"less_equal", "LessOrEqual"},
    {"minimum", "Min"},  {"relu", "Relu"},
    {"sqrt", "Sqrt"},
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
  explicit Translator(bool rounds, MatrixCache* matrices = nullptr)
      : rounds_(rounds), matrices_(matrices) {
    result_.model.SetOpset("", kOpset);
  }

  Status Append(const Graph& function) {
    std::vector<const Value*> inputs(function.inputs().begin(), function.inputs().end());
    std::vector<const Value*> outputs(function.outputs().begin(), function.outputs().end());
    // The nodes that only split and join the stateless form's caches.
    std::set<const Node*> skipped;
    std::vector<std::pair<Port, const Value*>> presents;
    for (const int half : {0, 1}) {
      const Value* cache = Take(inputs, mil::kCaches[half]);
      const Value* updated = Take(outputs, mil::kNewCaches[half]);
      if (!cache != !updated)
        return BadInput("it takes a cache that it does not give, or the reverse");
      if (!cache) continue;
      for (const auto& [past, present] : PartsOf(*cache, *updated)) {
        if (past != cache) skipped.insert({past->producer(), updated->producer()});
        const Port port{Port::kState, kKeysAndValues[half], cache_count_[half]++};
        values_[past] = AddInput(graph(), port, past->type.As(DType::kFloat32));
        presents.emplace_back(port, present);
      }
    }
    if (const Value* state = Take(inputs, stateful::kState)) {
      state_type_ = state->type;
      images_[state] = {version_};
    }
    for (const Value* input : inputs) values_[input] = InputFor(*input);

    for (const Node* node : function.nodes()) {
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

    for (const auto& [port, present] : presents) AddOutput(Copy(Operand(present)), port);
    for (const char* name : {mil::kHiddenStates, stateful::kNewRows}) {
      if (const Value* rows = Take(outputs, name)) rows_ = Operand(rows);
    }
    if (const Value* logits = Take(outputs, mil::kLogits)) logits_ = {Operand(logits)};
    while (const Value* part = Take(outputs, stateful::LogitsName(logits_.size())))
      logits_.push_back(Operand(part));
    return OkStatus();
  }

  // Nothing is rounded, and no shape names the batch or the sequence.
  Model OfEncoder(const Graph& function, const std::map<std::string, std::string>& products) && {
    is_encoder_ = true;
    for (const Value* input : function.inputs())
      values_[input] = builder_.Cast(graph().AddInput(input->name(), input->type.As(DType::kInt64)),
                                     input->type.dtype);
    for (const Value* constant : function.initializers()) {
      if (constant->name() != kEncoderPositionsName) continue;
      const Ints positions = constant->initializer()->SmallInts().value_or(Ints());
      values_[constant] =
          builder_.Cast(graph().AddConstant(constant->name(),
                                            Tensor::FromInts({std::ssize(positions)}, positions)),
                        constant->type.dtype);
    }
    for (const Node* node : function.nodes()) {
      if (mil::IsConstexpr(*node)) continue;
      Translate(*node);
      const auto product = products.find(node->name);
      if (product == products.end() || !node->Is(mil::kLinear)) continue;
      Value& own = *values_.at(node->output())->producer()->input(0);
      own.producer()->name = node->name;
      graph().Rename(own, product->second);
    }
    for (const Value* output : function.outputs()) Publish(Operand(output), output->name());
    return std::move(result_.model);
  }

  Emulation Finish(int64_t vocabulary) && {
    if (rows_) Publish(rows_, mil::kHiddenStates);
    if (!logits_.empty()) {
      Value* all = builder_.Add("Concat", logits_, {{"axis", 2}});
      const auto columns = [&](int64_t first, int64_t end) {
        return builder_.Add("Slice", {all, builder_.Integers({first}), builder_.Integers({end}),
                                      builder_.Integers({2})});
      };
      AddOutput(vocabulary > 0 ? *columns(0, vocabulary) : *all, {Port::kLogits});
      if (vocabulary > 0 && rounds_) Publish(columns(vocabulary, INT32_MAX), kPaddingLogits);
    }
    for (const auto& [index, slot] : slots_) AddOutput(Copy(slot.current), slot.port);
    if (!peaks_.empty()) Publish(builder_.Add("Concat", peaks_, {{"axis", 0}}), kPeaks);
    return std::move(result_);
  }

 private:
  // The keys or the values of one layer in the state.
  struct Slot {
    Port port;
    Value* current = nullptr;
  };
  // The state after so many writes, or a tensor that was read from it, with at most one slot
  // updated.
  struct Image {
    int version;
    Slot* updated = nullptr;
    Value* update = nullptr;
  };

  Graph& graph() const { return *result_.model.graph; }

  static const Value* Take(std::vector<const Value*>& values, std::string_view name) {
    const auto found = std::ranges::find(values, name, &Value::name);
    if (found == values.end()) return nullptr;
    const Value* value = *found;
    values.erase(found);
    return value;
  }

  // The hidden states come from the function before. All functions share their other inputs.
  Value* InputFor(const Value& input) {
    const bool is_rows = input.name() == mil::kEmbeddings || input.name() == stateful::kRows;
    Value*& ours = is_rows ? rows_ : shared_inputs_[input.name()];
    if (!ours)
      ours = graph().AddInput(is_rows ? kEmbeddingsName : input.name(),
                              input.type.As(Widened(input.type.dtype)));
    return ours;
  }

  Slot& SlotAt(int64_t index) {
    Slot& slot = slots_[index];
    if (slot.current) return slot;
    const int64_t layers = std::max<int64_t>(state_type_.dim(0).size() / 2, 1);
    slot.port = {Port::kState, kKeysAndValues[index < layers ? 0 : 1],
                 static_cast<int>(index % layers)};
    slot.current = AddInput(graph(), slot.port, state_type_.As(DType::kFloat32).WithDim(0, 1));
    return slot;
  }

  Status TranslateAccess(const Node& node) {
    const bool is_write = node.Is(mil::kWriteState);
    const auto found = images_.find(node.input(is_write ? 1 : 0));
    if (found == images_.end()) return BadInput("it replaces the whole state");
    const Image image = found->second;
    if (image.version != version_ || (image.update && !is_write))
      return BadInput("it uses a copy of the state that is not the latest");
    if (is_write && image.update) image.updated->current = image.update;
    if (is_write || node.Is(mil::kReadState)) {
      images_[node.output()] = {is_write ? ++version_ : version_};
      return OkStatus();
    }

    const bool is_slice =
        node.Is(mil::kSlice) || (node.Is(mil::kSliceUpdate) && !images_.contains(node.input(1)));
    const std::optional<int64_t> index =
        is_slice && state_type_.rank() == 4 ? SlotOf(node) : std::nullopt;
    if (!index) return BadInput("it uses more of the state than one slot");
    Slot& slot = SlotAt(*index);
    Value* cache = slot.current;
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
    Value* update =
        builder_.Add("Concat",
                     {positions(builder_.Integers({0}), position(2)), Operand(node.input(1)),
                      positions(position(3), builder_.Integers({INT32_MAX}))},
                     {{"axis", 2}});
    update->type = cache->type;
    images_[node.output()] = {version_, &slot, update};
    return OkStatus();
  }

  // Directly after its value, the copy is in the same segment, and so a large cache is not kept.
  Value& Copy(Value* value) {
    Node* position = value->producer() ? value->producer()->next() : graph().return_node();
    return *GraphBuilder(result_.model, position, value->name()).Add("Identity", {value});
  }

  void Publish(Value* value, const std::string& name) {
    Value& copy = Copy(value);
    graph().Rename(copy, name);
    graph().AddOutput(copy);
  }

  Value* Operand(const Value* value) {
    Value*& known = values_[value];
    if (!known) known = builder_.Constant(value->name(), *ElementsOf(*value));
    return builder_.Cast(known, Widened(known->type.dtype));
  }

  // A matrix is widened as it is read, which is faster than a Cast.
  std::optional<Tensor> WidenedMatrix(const Value& matrix) const {
    const std::optional<Tensor> elements = ElementsOf(matrix);
    if (!elements) return std::nullopt;
    Tensor widened = CastFinite(*elements, DType::kFloat32);
    if (!matrices_) return widened;
    std::string key = absl::StrJoin(elements->dims(), "x");
    for (const Value* part : mil::Compressed::Of(matrix).constants()) {
      const std::optional<FilePlace> place = part->initializer()->recipe().place();
      if (!place) return widened;
      absl::StrAppend(&key, " ", PathText(place->path), "@", place->offset);
    }
    return matrices_->try_emplace(key, widened).first->second;
  }

  void Translate(const Node& node) {
    if (node.Is(mil::kLinear)) {
      if (const std::optional<Tensor> matrix = WidenedMatrix(*node.input(1)))
        values_[node.input(1)] =
            builder_.Constant("matrix", is_encoder_ ? Transposed(*matrix) : *matrix);
    }
    const Attributes axis = {{"axis", node.attributes.Int("axis")}};
    if (const std::optional<Tensor> table = ElementsOf(*node.input(0));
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
    } else if (node.Is(mil::kReshape) && is_encoder_) {
      Ints shape = list("shape");
      if (!shape.empty() && shape[0] == 1 && node.input(0)->type.dim(0) == Dim(1)) shape[0] = 0;
      values_[node.output()] = builder_.Reshape(x[0], shape);
    } else if (node.Is(mil::kReshape) || node.op_type == "expand_dims") {
      values_[node.output()] = builder_.Reshape(x[0], mil::DimsOf(node.output()));
    } else if (node.op_type == "concat" || node.op_type == "gather") {
      values_[node.output()] =
          builder_.Add(node.op_type == "concat" ? "Concat" : "Gather", x, axis);
    } else {
      Value* y = Compute(node, x);
      const bool is_half = node.output()->type.dtype == DType::kFloat16;
      if (is_half) y->type.dtype = DType::kFloat32;
      values_[node.output()] = is_half && rounds_ ? Rounded(node, y) : y;
    }
  }

  Value* Compute(const Node& node, const std::vector<Value*>& x) {
    const Attributes& given = node.attributes;
    const std::string& type = node.op_type;
    if (kSameInOnnx.contains(type)) return builder_.Add(kSameInOnnx.at(type), x);
    if (type == "cast") return builder_.Cast(x[0], DType::kFloat32);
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
    if (node.Is(mil::kLinear) && is_encoder_)
      return builder_.Add("Add", {builder_.Add("MatMul", {x[0], x[1]}), x[2]});
    if (node.Is(mil::kLinear)) {
      Value* rows = builder_.Reshape(x[0], {-1, node.input(0)->type.dim(-1).size()});
      // The note on an overflow gives the Gemm's name.
      GraphBuilder named(result_.model, graph().return_node(), node.name);
      return builder_.Reshape(named.Add("Gemm", {rows, x[1], x[2]}, {{"transB", 1}}),
                              mil::DimsOf(node.output()));
    }
    return builder_.Add(type == "reduce_max"   ? "ReduceMax"
                        : type == "reduce_sum" ? "ReduceSum"
                                               : "ReduceMean",
                        {x[0], builder_.Integers(*given.Get<Ints>("axes"))});
  }

  Value* Rounded(const Node& node, Value* y) {
    peaks_.push_back(builder_.Add("ReduceMax", {builder_.Reshape(builder_.Add("Abs", {y}), {-1})}));
    result_.watched.push_back(&node);
    return builder_.Cast(builder_.Cast(y, DType::kFloat16), DType::kFloat32);
  }

  Emulation result_;
  GraphBuilder builder_{result_.model, graph().return_node(), ""};
  absl::flat_hash_map<const Value*, Value*> values_;
  std::vector<Value*> peaks_;
  bool rounds_;
  MatrixCache* matrices_;
  bool is_encoder_ = false;
  std::map<std::string, Value*> shared_inputs_;
  // The latest hidden states, and the parts of the logits.
  Value* rows_ = nullptr;
  std::vector<Value*> logits_;
  // The stateless form's keys and values so far.
  std::array<int, 2> cache_count_ = {};
  Type state_type_;
  int version_ = 0;
  absl::flat_hash_map<const Value*, Image> images_;
  std::map<int64_t, Slot> slots_;
};

}  // namespace

Model EncoderToOnnx(const Graph& function, const std::map<std::string, std::string>& products) {
  return Translator(/*rounds=*/false).OfEncoder(function, products);
}

StatusOr<Emulation> ToOnnx(std::span<const Model* const> functions, int64_t vocabulary, bool rounds,
                           MatrixCache* matrices) {
  Translator translator(rounds, matrices);
  for (const Model* function : functions) ABSL_RETURN_IF_ERROR(translator.Append(*function->graph));
  return std::move(translator).Finish(vocabulary);
}

}  // namespace npuc::coreml
