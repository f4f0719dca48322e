#include "ir/analysis/facts.h"

#include <algorithm>

#include "ir/infer_types.h"
#include "ir/onnx/signature.h"

namespace npuc {
namespace {

bool IsLikeAShape(const Type& type) {
  const bool is_whole =
      type.dtype == DType::kInt64 || type.dtype == DType::kInt32 || type.dtype == DType::kBool;
  return is_whole && (type.rank() == 0 || (type.rank() == 1 && type.dim(0).is_static() &&
                                           type.dim(0).size() <= kMostSizes));
}

// Inference only tells stand-ins apart, and a name this short needs no allocation.
std::string NextName(const Graph& scratch) {
  return StrCat(scratch.inputs().size() + scratch.initializers().size());
}

// If `value` is the first state that a Scan gives, the state that the Scan starts from. Both have
// one shape.
const Value* InitialStateOf(const Value& value) {
  const Node* scan = value.producer();
  return scan && scan->Is({"", "Scan"}) && scan->output() == &value &&
                 scan->attributes.Int("num_scan_inputs") < std::ssize(scan->inputs())
             ? scan->input(0)
             : nullptr;
}

}  // namespace

size_t Facts::HashOfType::operator()(const Type& type) const {
  size_t hash = absl::HashOf(type.dtype, type.rank());
  for (int axis = 0; axis < type.rank(); ++axis)
    hash = absl::HashOf(hash, type.dim(axis).size(), &type.dim(axis).symbol());
  return hash;
}

Facts::Facts(const Model& model, Options options) : model_(model), options_(std::move(options)) {
  // In the inputs' order, so that a name stands for the first dimension that has it.
  if (options_.input_type) return;
  for (Value* input : model.graph->inputs()) NameDimensions(*input);
}

void Facts::NameDimensions(Value& input) {
  Type type = input.type;
  for (int axis = 0; axis < type.rank(); ++axis) {
    Dim& dim = (*type.shape)[axis];
    if (dim.is_static()) continue;
    if (dim.is_unknown()) dim = Dim::Symbol(StrCat(input.name(), "[", axis, "]"));
    const auto number = static_cast<int>(variables_.size());
    if (!symbols_.try_emplace(dim.symbol(), Polynomial::Variable(number)).second) continue;
    variables_.push_back({&input, axis});
    variable_names_.push_back(dim.symbol());
  }
  Record(input, std::move(type));
}

Dim Facts::ToDim(const Size& size) {
  if (!size) return {};
  if (const auto constant = size->constant()) return *constant < 0 ? Dim() : Dim(*constant);
  std::string name;
  for (const auto& [monomial, coefficient] : size->terms()) {
    absl::StrAppend(&name, name.empty() ? "" : "+",
                    coefficient != 1 || monomial.empty() ? StrCat(coefficient, "*") : "");
    for (const int number : monomial) absl::StrAppend(&name, variable_names_[number], "*");
    name.pop_back();
  }
  // An input may have a dimension of the very name "a+b", which proves nothing.
  while (symbols_.try_emplace(name, *size).first->second != *size) name = StrCat("(", name, ")");
  return Dim::Symbol(name);
}

Size Facts::ToSize(const Dim& dim) const {
  if (dim.is_static()) return dim.size();
  const auto found = symbols_.find(dim.symbol());
  return found == symbols_.end() ? Size() : found->second;
}

Type Facts::DeclaredType(const Value& value) const {
  Type type = value.type;
  for (int axis = 0; axis < type.rank(); ++axis) {
    if (!ToSize(type.dim(axis))) (*type.shape)[axis] = {};
  }
  return type;
}

void Facts::Assume(const Value& value, Dense data) {
  Type type{data.dtype, Shape(data.dims.begin(), data.dims.end())};
  Record(value, std::move(type), std::move(data));
}

void Facts::Record(const Value& value, Type type, std::optional<Dense> data,
                   std::optional<Sizes> elements) {
  Value* stand_in = nullptr;
  if (data && std::ssize(data->values) <= kLongestOperandRead) {
    stand_in = scratch_.AddConstant(NextName(scratch_), data->ToTensor());
  } else {
    Value*& shared = typed_stand_ins_[type];
    if (!shared) shared = scratch_.AddInput(NextName(scratch_), std::move(type));
    stand_in = shared;
  }
  facts_[&value] = {stand_in, std::move(data), std::move(elements)};
}

void Facts::RecordLeaf(const Value& value) {
  if (auto tensor = value.constant()) {
    facts_[&value] = {.stand_in = scratch_.AddConstant(NextName(scratch_), *std::move(tensor))};
  } else {
    const bool is_resized = options_.input_type && value.kind() == Value::Kind::kInput;
    Record(value, is_resized ? options_.input_type(value) : DeclaredType(value));
  }
}

Facts::Fact& Facts::Of(const Value& value) {
  // A graph can be deeper than the call stack.
  std::vector<const Value*> pending = {&value};
  while (!pending.empty()) {
    const Value* next = pending.back();
    const size_t depth = pending.size();
    const Node* producer = next->producer();
    if (facts_.contains(next)) {
      pending.pop_back();
    } else if (const Value* initial = InitialStateOf(*next)) {
      if (facts_.contains(initial)) {
        Record(*next, facts_.at(initial).stand_in->type);
      } else {
        pending.push_back(initial);
      }
    } else if (!producer || !producer->bodies().empty() || producer->Is({"", "Constant"})) {
      RecordLeaf(*next);
    } else {
      for (const Value* input : producer->inputs()) {
        if (input && !facts_.contains(input)) pending.push_back(input);
      }
      if (pending.size() == depth) RecordOutputs(*producer);
    }
  }
  return facts_.at(&value);
}

const Dense* Facts::DataOf(const Value& value) {
  Fact& fact = Of(value);
  const Tensor* constant = fact.stand_in->initializer();
  if (!fact.data && constant && constant->element_count() <= options_.most_elements) {
    fact.data = Dense::Of(*constant);
  }
  return fact.data ? &*fact.data : nullptr;
}

SymbolicOperand Facts::SymbolicOf(const Value& value) {
  const Type& type = TypeOf(value);
  SymbolicOperand result{.elements = Of(value).elements};
  if (type.shape) {
    result.shape.emplace();
    for (const Dim& dim : *type.shape) result.shape->push_back(ToSize(dim));
  }
  if (const Dense* data = IsLikeAShape(type) ? DataOf(value) : nullptr) {
    const Ints integers = data->integers();
    result.elements.emplace(integers.begin(), integers.end());
  }
  return result;
}

std::vector<Type> Facts::InferTypes(const Node& node) {
  std::vector<Value*> inputs;
  for (const Value* input : node.inputs()) inputs.push_back(input ? Of(*input).stand_in : nullptr);
  std::vector<bool> has_output(node.outputs().begin(), node.outputs().end());
  Node*& stand_in = stand_ins_[has_output];
  if (!stand_in) {
    stand_in = scratch_.Insert(scratch_.return_node(), node.op(), "", {});
    for (const bool has : has_output) stand_in->AddOutput(has ? "output" : "");
  }
  stand_in->domain = node.domain;
  stand_in->op_type = node.op_type;
  stand_in->attributes = node.attributes;
  stand_in->ResizeInputs(static_cast<int>(inputs.size()));
  for (int slot = 0; slot < std::ssize(inputs); ++slot) stand_in->SetInput(slot, inputs[slot]);
  std::vector<Type> types = InferOutputTypes(model_, *stand_in).value_or(std::vector<Type>());

  // For an operator outside ONNX's own domain, the declared types are the only information.
  const bool is_foreign = types.empty() && !node.domain.empty();
  types.resize(node.outputs().size());
  for (int slot = 0; slot < std::ssize(types); ++slot) {
    const Value* output = node.output(slot);
    if (!output) continue;
    types[slot] = is_foreign ? DeclaredType(*output) : types[slot].FilledFrom({output->type.dtype});
  }
  return types;
}

std::optional<Dense> Facts::Compute(const Node& node, const Type& type, int64_t offset) {
  const auto may_be_known = [&](const Value* input) {
    return !input || Of(*input).data || Of(*input).stand_in->initializer();
  };
  if (!CanEvaluate(node) || !std::ranges::all_of(node.inputs(), may_be_known)) return std::nullopt;
  const std::optional<Ints> dims = type.static_dims();
  const auto count = dims ? Tensor::ByteSize(DType::kUint8, *dims) : std::nullopt;
  if (!count || std::cmp_greater(*count, options_.most_elements)) return std::nullopt;

  Evaluation evaluation{node, {}, type.dtype, *dims, offset};
  for (const Value* input : node.inputs()) {
    evaluation.inputs.push_back(input ? DataOf(*input) : nullptr);
    if (input && !evaluation.inputs.back()) return std::nullopt;
  }
  return Evaluate(evaluation);
}

void Facts::RecordOutputs(const Node& node) {
  std::vector<Type> types = InferTypes(node);
  std::optional<Sizes> elements;
  if (HasSymbolicRules(node) && node.output()) {
    std::vector<SymbolicOperand> operands;
    for (const Value* input : node.inputs())
      operands.push_back(input ? SymbolicOf(*input) : SymbolicOperand());
    if (const std::optional<Sizes> sizes = SymbolicShape(node, operands)) {
      Shape shape;
      for (const Size& size : *sizes) shape.push_back(ToDim(size));
      types[0] = Type{types[0].dtype, std::move(shape)}.FilledFrom(types[0]);
    }
    if (IsLikeAShape(types[0]))
      elements = SymbolicElements(node, operands, *types[0].static_dims());
  }

  int64_t offset = 0;
  for (int slot = 0; slot < std::ssize(types); ++slot) {
    const Value* output = node.output(slot);
    std::optional<Dense> data = offset < 0 ? std::nullopt : Compute(node, types[slot], offset);
    if (const auto constants = elements && !data ? ConstantsOf(*elements) : std::nullopt) {
      data = Dense::Of(Tensor::FromInts(*types[slot].static_dims(), *constants));
      if (data) data->dtype = types[slot].dtype;
    }
    offset =
        data ? offset + types[slot].dim(static_cast<int>(node.attributes.Int("axis"))).size() : -1;
    if (output && !facts_.contains(output))
      Record(*output, std::move(types[slot]), std::move(data), elements);
  }
}

}  // namespace npuc
