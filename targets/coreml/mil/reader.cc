#include "targets/coreml/mil/reader.h"

#include <absl/container/flat_hash_map.h>

#include "targets/coreml/mil/blob_file.h"
#include "targets/coreml/mil/description.h"
#include "targets/coreml/mil/format.h"
#include "targets/coreml/mil/ops.h"
#include "targets/coreml/mil/program.pb.h"

namespace npuc::mil {
namespace {

constexpr size_t kMostShapes = 2;

// The entry with this key, or null.
template <typename Entries>
auto* Lookup(const Entries& entries, std::string_view key) {
  const auto found = std::ranges::find(entries, key, [](const auto& entry) { return entry.key(); });
  return found == entries.end() ? nullptr : &found->value();
}

// An unknown dimension takes its size from `actual`.
StatusOr<Type> Decode(const wire::ValueType& encoded, const Ints& actual = {}) {
  const wire::ValueType::Tensor& tensor = encoded.tensor();
  const DType dtype = CodesWith(&TypeCodes::in_program, tensor.data_type()).dtype;
  Ints dims;
  for (const auto& dimension : tensor.dimensions()) {
    const bool is_open = dimension.has_unknown() && dims.size() < actual.size();
    dims.push_back(is_open ? actual[dims.size()]
                           : static_cast<int64_t>(dimension.constant().size()));
  }
  if (dtype == DType::kUnknown || tensor.rank() != std::ssize(dims) ||
      Tensor::ByteSize(DType::kUint8, dims).value_or(0) == 0) {
    return BadInput("it has a type that is unknown, or a shape that is not static");
  }
  return TypeOf(dtype, dims);
}

template <typename T>
std::string BytesOf(const google::protobuf::RepeatedField<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

StatusOr<Attribute::Content> ContentOf(const Parameter& parameter, const wire::Literal& literal) {
  using Kind = Parameter::Kind;
  const wire::Literal::Elements& given = literal.immediate().tensor();
  const auto& ints = given.ints().values();
  if (parameter.kind == Kind::kInts && !ints.empty()) return Ints(ints.begin(), ints.end());
  if (parameter.kind == Kind::kInt && ints.size() == 1) return int64_t{ints[0]};
  if (parameter.kind == Kind::kBool && given.bools().values_size() == 1)
    return int64_t{given.bools().values(0)};
  if (parameter.kind == Kind::kBools && !given.bools().values().empty())
    return Ints(given.bools().values().begin(), given.bools().values().end());
  if (parameter.kind == Kind::kFloat && given.floats().values_size() == 1)
    return given.floats().values(0);
  if (parameter.kind == Kind::kString && given.strings().values_size() == 1)
    return std::string(given.strings().values(0));
  return BadInput("its parameter ", parameter.name, " is of another kind");
}

std::string NameOf(const wire::Operation& operation) {
  const wire::Literal* name = Lookup(operation.attributes(), "name");
  if (!name || name->immediate().tensor().strings().values().empty()) return "";
  return name->immediate().tensor().strings().values(0);
}

class FunctionReader {
 public:
  FunctionReader(Graph& graph, std::shared_ptr<const File> blobs)
      : graph_(graph), blobs_(std::move(blobs)) {}

  bool has_state() const { return !state_name_.empty(); }

  // `shape` settles the unknown dimensions of the inputs.
  Status Read(const wire::Function& function, const wire::Block& block, const Ints& shape) {
    for (const wire::Variable& input : function.inputs()) {
      if (has_state()) return BadInput("its state '", state_name_, "' is not its last input");
      const bool is_state = input.type().has_state();
      ABSL_ASSIGN_OR_RETURN(
          Type type, Within(Decode(is_state ? input.type().state().wrapped() : input.type(), shape),
                            "input '", input.name(), "'"));
      ABSL_RETURN_IF_ERROR(Define(input.name(), {graph_.AddInput(input.name(), std::move(type))}));
      if (is_state) state_name_ = input.name();
    }
    for (const wire::Operation& operation : block.operations()) {
      if (operation.outputs().empty() != (operation.type() == kWriteState.type))
        return BadInput("a ", operation.type(), " has ", operation.outputs_size(), " outputs");
      ABSL_RETURN_IF_ERROR(Within(
          operation.type() == "const" ? ReadConstant(operation) : ReadNode(operation),
          operation.type(), " '",
          operation.outputs().empty() ? NameOf(operation) : operation.outputs(0).name(), "'"));
    }
    for (const std::string& name : block.outputs()) {
      ABSL_ASSIGN_OR_RETURN(Value * output, ValueNamed(name));
      graph_.AddOutput(*output);
    }
    if (has_state()) graph_.AddOutput(*state());
    return OkStatus();
  }

 private:
  // A constant becomes a value only once it is an operand.
  struct Definition {
    Value* value = nullptr;
    const wire::Literal* literal = nullptr;
  };

  // The state's latest version, or null.
  Value* state() const { return has_state() ? definitions_.at(state_name_).value : nullptr; }

  Status Define(const std::string& name, Definition definition) {
    if (!name.empty() && definitions_.emplace(name, definition).second) return OkStatus();
    return BadInput("the name '", name, "' is empty, or defined twice");
  }

  StatusOr<Value*> ValueNamed(const std::string& name) {
    const auto found = definitions_.find(name);
    if (found == definitions_.end()) return BadInput("'", name, "' is not defined");
    if (!found->second.value) {
      ABSL_ASSIGN_OR_RETURN(Tensor tensor,
                            Within(TensorOf(*found->second.literal), "'", name, "'"));
      found->second.value = graph_.AddConstant(name, std::move(tensor));
    }
    return found->second.value;
  }

  StatusOr<Tensor> TensorOf(const wire::Literal& literal) const {
    ABSL_ASSIGN_OR_RETURN(const Type type, Decode(literal.type()));
    const Ints dims = *type.static_dims();
    if (literal.has_blob()) {
      if (literal.blob().file_name() == kBlobFileName)
        return OpenBlob(blobs_, literal.blob().offset(), type.dtype, dims);
      return BadInput("it refers to the file '", literal.blob().file_name(), "'");
    }
    const wire::Literal::Elements& given = literal.immediate().tensor();
    std::string bytes = type.dtype == DType::kInt32 ? BytesOf(given.ints().values())
                                                    : std::string(given.packed().values());
    if (!bytes.empty() && bytes.size() == Tensor::ByteSize(type.dtype, dims))
      return Tensor::FromBytes(type.dtype, dims, std::move(bytes));
    return BadInput("it does not have the elements of ", ToString(type));
  }

  Status ReadConstant(const wire::Operation& operation) {
    const wire::Literal* literal = Lookup(operation.attributes(), "val");
    if (!literal) return BadInput("it has no value");
    ABSL_ASSIGN_OR_RETURN(const Type declared, Decode(operation.outputs(0).type()));
    ABSL_ASSIGN_OR_RETURN(const Type actual, Decode(literal->type()));
    if (declared != actual) return BadInput("its value is not of its type");
    return Define(operation.outputs(0).name(), {.literal = literal});
  }

  StatusOr<std::vector<Value*>> ReadOperands(const wire::Operation& operation,
                                             const Signature& signature) {
    std::vector<Value*> operands;
    for (const std::string_view key : signature.operands) {
      const wire::Operation::Argument* argument = Lookup(operation.inputs(), key);
      if (!argument && signature.has_optional && key == signature.operands.back()) break;
      if (!argument || (argument->bindings_size() != 1 && !signature.is_variadic))
        return BadInput("it needs one operand ", key);
      for (const wire::Operation::Binding& binding : argument->bindings()) {
        if (!binding.has_literal()) {
          ABSL_ASSIGN_OR_RETURN(operands.emplace_back(), ValueNamed(binding.name()));
          continue;
        }
        ABSL_ASSIGN_OR_RETURN(Tensor tensor, Within(TensorOf(binding.literal()), key));
        operands.push_back(graph_.AddConstant(
            graph_.UniqueValueName(StrCat(
                operation.outputs().empty() ? "write" : operation.outputs(0).name(), ".", key)),
            std::move(tensor)));
      }
    }
    return operands;
  }

  Status ReadParameter(const wire::Operation& operation, const Parameter& parameter, Node& node) {
    const wire::Operation::Argument* argument = Lookup(operation.inputs(), parameter.name);
    const auto found = argument && argument->bindings_size() == 1
                           ? definitions_.find(argument->bindings(0).name())
                           : definitions_.end();
    if (found == definitions_.end() || !found->second.literal)
      return BadInput("it needs a constant for ", parameter.name);
    ABSL_ASSIGN_OR_RETURN(Attribute::Content content, ContentOf(parameter, *found->second.literal));
    node.attributes.Set(parameter.name, std::move(content));
    return OkStatus();
  }

  Status ReadNode(const wire::Operation& operation) {
    const Signature* signature = FindSignature(operation.type());
    if (!signature) return BadInput("npuc does not know this operator");
    ABSL_ASSIGN_OR_RETURN(const std::vector<Value*> operands, ReadOperands(operation, *signature));
    if (std::cmp_not_equal(operation.inputs_size(), (signature->is_variadic ? 1 : operands.size()) +
                                                        signature->parameters.size()))
      return BadInput("it has ", operation.inputs_size(), " inputs");
    Node& node = *graph_.Insert(graph_.return_node(), {kDomain, signature->type}, NameOf(operation),
                                operands);
    for (const Parameter& parameter : signature->parameters)
      ABSL_RETURN_IF_ERROR(ReadParameter(operation, parameter, node));
    const Node* source = operands[0]->producer();
    const bool scales_palette = node.Is(kShiftScale) && source && source->Is(kLutToDense);
    if (IsConstexpr(node) &&
        !std::ranges::all_of(std::span(operands).subspan(scales_palette ? 1 : 0),
                             &Value::initializer))
      return BadInput("its operands are not constant");

    const bool takes_state = node.Is(kReadState) || node.Is(kWriteState);
    if (std::ranges::count(operands, state()) != (takes_state ? 1 : 0) ||
        (takes_state && operands[0] != state())) {
      return BadInput("it takes a state for a tensor, or a tensor for a state");
    }

    ABSL_ASSIGN_OR_RETURN(const std::vector<Type> types, InferTypes(node));
    if (node.Is(kWriteState)) {
      definitions_[state_name_].value =
          node.AddOutput(graph_.UniqueValueName(state_name_), types[0]);
      return OkStatus();
    }
    if (std::ssize(types) != operation.outputs_size())
      return BadInput("it declares ", operation.outputs_size(), " outputs, not ", types.size());
    for (int slot = 0; slot < std::ssize(types); ++slot) {
      const wire::Variable& output = operation.outputs(slot);
      ABSL_ASSIGN_OR_RETURN(const Type declared, Decode(output.type(), *types[slot].static_dims()));
      if (declared != types[slot])
        return BadInput("it declares ", ToString(declared), ", but gives ", ToString(types[slot]));
      ABSL_RETURN_IF_ERROR(Define(output.name(), {node.AddOutput(output.name(), declared)}));
    }
    return OkStatus();
  }

  Graph& graph_;
  std::shared_ptr<const File> blobs_;
  absl::flat_hash_map<std::string, Definition> definitions_;
  std::string state_name_;
};

using Features = google::protobuf::RepeatedPtrField<wire::Feature>;

// The shapes that the description lists for the first input. Without a list, one empty entry.
StatusOr<std::vector<Ints>> ListedShapes(const Features& inputs) {
  std::vector<Ints> shapes;
  if (inputs.empty() || inputs[0].type().array().enumerated().shapes().empty())
    return std::vector<Ints>(1);
  for (const wire::Feature::Shape& shape : inputs[0].type().array().enumerated().shapes())
    shapes.emplace_back(shape.dims().begin(), shape.dims().end());
  if (shapes.size() > kMostShapes) return BadInput("it takes ", shapes.size(), " shapes");
  return shapes;
}

StatusOr<Function> ReadFunction(const wire::Program::Entry& entry, const Features& inputs,
                                const std::shared_ptr<const File>& blobs) {
  const wire::Function& encoded = entry.value();
  const wire::Block* block = Lookup(encoded.blocks(), kOpsetName);
  if (!block || encoded.opset() != kOpsetName) return BadInput("its opset is not ", kOpsetName);
  Function function{.name = entry.key()};
  ABSL_ASSIGN_OR_RETURN(const std::vector<Ints> shapes, ListedShapes(inputs));
  for (const Ints& shape : shapes) {
    Model& model = function.shapes.emplace_back();
    model.SetOpset(kDomain, kOpset);
    FunctionReader reader(*model.graph, blobs);
    ABSL_RETURN_IF_ERROR(reader.Read(encoded, *block, shape));
    function.has_state = reader.has_state();
  }
  return function;
}

template <typename Lists>
std::string ListsText(const Lists& lists) {
  std::string text;
  for (const Features* features : {&lists.inputs(), &lists.outputs(), &lists.states()}) {
    for (const wire::Feature& feature : *features) text += feature.SerializeAsString();
    text += '|';
  }
  return text;
}

// Core ML's own loader would find these faults only on a device.
Status CheckDescription(const wire::Description& given, const Program& program) {
  const wire::Description wanted = DescriptionOf(program);
  if (given.default_function() != wanted.default_function())
    return BadInput("its default function is '", given.default_function(), "', which it lacks");
  if (given.functions_size() != wanted.functions_size())
    return BadInput("its description does not list its program's functions");
  for (const wire::FunctionDescription& function : wanted.functions()) {
    const auto stated =
        std::ranges::find(given.functions(), function.name(), &wire::FunctionDescription::name);
    if (stated == given.functions().end() || ListsText(*stated) != ListsText(function)) {
      return BadInput("its description does not have the inputs, outputs and state of '",
                      function.name(), "'");
    }
  }
  if (ListsText(given) == ListsText(wanted)) return OkStatus();
  return BadInput("its description does not have its program's inputs and outputs");
}

}  // namespace

StatusOr<Program> Parse(std::string_view bytes, const std::shared_ptr<const File>& blobs) {
  wire::Model parsed;
  if (!parsed.ParseFromString(bytes)) return BadInput("it is no Core ML model");
  if (parsed.program().functions().empty() ||
      parsed.specification_version() != kSpecificationVersion) {
    return BadInput("it is no ML program of the opset ", kOpsetName);
  }
  const wire::Description& description = parsed.description();
  Program program;
  for (const wire::Program::Entry& entry : parsed.program().functions()) {
    StatusOr<Function> function = ReadFunction(entry, description.inputs(), blobs);
    if (!function.ok()) return Within(function.status(), "function '", entry.key(), "'");
    const bool is_default = entry.key() == description.default_function();
    program.insert(is_default ? program.begin() : program.end(), *std::move(function));
  }
  ABSL_RETURN_IF_ERROR(CheckDescription(description, program));
  return program;
}

}  // namespace npuc::mil
