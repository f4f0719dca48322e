#include "targets/coreml/mil/writer.h"

#include <set>

#include "targets/coreml/mil/description.h"
#include "targets/coreml/mil/format.h"
#include "targets/coreml/mil/ops.h"
#include "targets/coreml/mil/program.pb.h"

namespace npuc::mil {
namespace {

// Smaller tensors stand in the program, as coremltools has it.
constexpr int64_t kFewestBlobElements = 10;

wire::ValueType Encode(const Type& type) {
  wire::ValueType encoded;
  wire::ValueType::Tensor& tensor = *encoded.mutable_tensor();
  tensor.set_data_type(CodesOf(type.dtype).in_program);
  tensor.set_rank(type.rank());
  for (const Dim& dim : *type.shape) {
    if (dim.is_static()) {
      tensor.add_dimensions()->mutable_constant()->set_size(dim.size());
    } else {
      tensor.add_dimensions()->mutable_unknown();
    }
  }
  return encoded;
}

void Declare(const std::string& name, wire::ValueType type, wire::Variable& variable) {
  variable.set_name(name);
  *variable.mutable_type() = std::move(type);
}

// Gives the literal its type, and gives where its elements go.
wire::Literal::Elements& MakeImmediate(wire::Literal& literal, DType dtype, const Ints& dims = {}) {
  *literal.mutable_type() = Encode(TypeOf(dtype, dims));
  return *literal.mutable_immediate()->mutable_tensor();
}

wire::Literal TextLiteral(std::string_view text) {
  wire::Literal literal;
  MakeImmediate(literal, DType::kString).mutable_strings()->add_values(text);
  return literal;
}

wire::Literal LiteralOf(const Parameter& parameter, const Attributes& attributes) {
  const auto number = static_cast<int32_t>(attributes.Int(parameter.name));
  wire::Literal literal;
  switch (parameter.kind) {
    case Parameter::Kind::kString:
      return TextLiteral(attributes.String(parameter.name));
    case Parameter::Kind::kInt:
      MakeImmediate(literal, DType::kInt32).mutable_ints()->add_values(number);
      break;
    case Parameter::Kind::kBool:
      MakeImmediate(literal, DType::kBool).mutable_bools()->add_values(number != 0);
      break;
    case Parameter::Kind::kBools: {
      const Ints& values = *attributes.Get<Ints>(parameter.name);
      auto& bools = *MakeImmediate(literal, DType::kBool, {std::ssize(values)}).mutable_bools();
      for (const int64_t value : values) bools.add_values(value != 0);
      break;
    }
    case Parameter::Kind::kFloat:
      MakeImmediate(literal, DType::kFloat32)
          .mutable_floats()
          ->add_values(attributes.Float(parameter.name));
      break;
    case Parameter::Kind::kInts:
      const Ints& values = *attributes.Get<Ints>(parameter.name);
      MakeImmediate(literal, DType::kInt32, {std::ssize(values)})
          .mutable_ints()
          ->mutable_values()
          ->Add(values.begin(), values.end());
  }
  return literal;
}

void SetAttribute(wire::Operation& operation, const char* key, wire::Literal value) {
  wire::Operation::Attribute& attribute = *operation.add_attributes();
  attribute.set_key(key);
  *attribute.mutable_value() = std::move(value);
}

wire::Operation::Binding& Bind(wire::Operation& operation, std::string_view key) {
  const bool continues = !operation.inputs().empty() && operation.inputs().rbegin()->key() == key;
  wire::Operation::Input& input =
      continues ? *operation.mutable_inputs()->rbegin() : *operation.add_inputs();
  input.set_key(key);
  return *input.mutable_value()->add_bindings();
}

wire::Block& AddBlock(wire::Function& function) {
  function.set_opset(kOpsetName);
  wire::Function::Entry& specialization = *function.add_blocks();
  specialization.set_key(kOpsetName);
  return *specialization.mutable_value();
}

// Constants stand right before their first use.
class FunctionWriter {
 public:
  FunctionWriter(const Function& function, wire::Function& encoded, SerializedProgram& program)
      : function_(function),
        encoded_(encoded),
        block_(AddBlock(encoded)),
        program_(program),
        state_(function.has_state ? function.graph().inputs().back() : nullptr) {
    for (const Model& shape : std::span(function.shapes).subspan(1)) {
      for (const Value* input : shape.graph->inputs())
        other_types_.emplace(input->name(), input->type);
      for (const Node* node : shape.graph->nodes()) {
        for (const Value* output : node->outputs())
          other_types_.emplace(output->name(), output->type);
      }
    }
  }

  Status Write() {
    const Graph& graph = function_.graph();
    for (const Value* input : graph.inputs()) {
      wire::ValueType type;
      *(input == state_ ? type.mutable_state()->mutable_wrapped() : &type) = DeclaredType(*input);
      Declare(input->name(), std::move(type), *encoded_.add_inputs());
    }
    for (const Value* output : ResultsOf(function_)) block_.add_outputs(output->name());
    for (const Node* node : graph.nodes())
      ABSL_RETURN_IF_ERROR(Within(Write(*node), Describe(*node)));
    return OkStatus();
  }

 private:
  // A dimension that differs among the function's shapes is unknown.
  wire::ValueType DeclaredType(const Value& value) const {
    Type type = value.type;
    for (auto [other, end] = other_types_.equal_range(value.name()); other != end; ++other) {
      for (int axis = 0; axis < type.rank(); ++axis) {
        if (other->second.dim(axis) != type.dim(axis)) type = type.WithDim(axis, Dim());
      }
    }
    return Encode(type);
  }

  Status Write(const Node& node) {
    ABSL_RETURN_IF_ERROR(InferTypes(node).status());
    const Signature& signature = *FindSignature(node.op_type);
    wire::Operation operation;
    operation.set_type(node.op_type);
    for (size_t slot = 0; slot < node.inputs().size(); ++slot) {
      const Value& operand = *node.inputs()[slot];
      wire::Operation::Binding& binding =
          Bind(operation, signature.operands[signature.is_variadic ? 0 : slot]);
      if (IsConstexpr(node) && operand.initializer()) {
        ABSL_ASSIGN_OR_RETURN(*binding.mutable_literal(), Store(operand));
        continue;
      }
      if (operand.initializer() && written_.insert(&operand).second) {
        ABSL_ASSIGN_OR_RETURN(wire::Literal literal, Store(operand));
        WriteConstant(operand.name(), std::move(literal));
      }
      const bool is_state = slot == 0 && (node.Is(kReadState) || node.Is(kWriteState));
      binding.set_name((is_state ? *state_ : operand).name());
    }
    for (const Parameter& parameter : signature.parameters)
      Bind(operation, parameter.name).set_name(Shared(LiteralOf(parameter, node.attributes)));
    for (const Value* output : node.outputs()) {
      if (!node.Is(kWriteState))
        Declare(output->name(), DeclaredType(*output), *operation.add_outputs());
    }
    SetAttribute(operation, "name", TextLiteral(node.name));
    *block_.add_operations() = std::move(operation);
    return OkStatus();
  }

  StatusOr<wire::Literal> Store(const Value& constant) {
    const Tensor& tensor = *constant.initializer();
    wire::Literal literal;
    if (tensor.element_count() >= kFewestBlobElements && CodesOf(tensor.dtype()).in_blob != 0) {
      const auto [entry, is_new] = program_.offsets.try_emplace(constant.name());
      if (is_new) entry->second = program_.blobs.Append(constant.name(), tensor);
      *literal.mutable_type() = Encode(constant.type);
      literal.mutable_blob()->set_file_name(kBlobFileName);
      literal.mutable_blob()->set_offset(entry->second);
      return literal;
    }
    wire::Literal::Elements& elements = MakeImmediate(literal, tensor.dtype(), tensor.dims());
    MutableBytes room;
    if (tensor.dtype() == DType::kInt32) {
      auto& values = *elements.mutable_ints()->mutable_values();
      values.resize(static_cast<int>(tensor.element_count()), 0);
      room = {reinterpret_cast<uint8_t*>(values.mutable_data()), tensor.byte_size()};
    } else {
      room =
          WritableBytes(elements.mutable_packed()->mutable_values()->assign(tensor.byte_size(), 0));
    }
    ABSL_RETURN_IF_ERROR(Within(tensor.Read(0, room), "tensor '", constant.name(), "'"));
    return literal;
  }

  // The name of a constant that holds `literal`. It starts with an underscore, which no name in the
  // graph does.
  const std::string& Shared(wire::Literal literal) {
    const auto [entry, is_new] = parameters_.try_emplace(literal.SerializeAsString(),
                                                         StrCat("_parameter_", parameters_.size()));
    if (is_new) WriteConstant(entry->second, std::move(literal));
    return entry->second;
  }

  void WriteConstant(const std::string& name, wire::Literal literal) {
    wire::Operation& operation = *block_.add_operations();
    operation.set_type("const");
    Declare(name, literal.type(), *operation.add_outputs());
    SetAttribute(operation, "name", TextLiteral(name));
    SetAttribute(operation, "val", std::move(literal));
  }

  const Function& function_;
  wire::Function& encoded_;
  wire::Block& block_;
  SerializedProgram& program_;
  const Value* state_;
  // The types in the shapes other than the default, by the values' names.
  std::multimap<std::string, Type> other_types_;
  std::set<const Value*> written_;
  std::map<std::string, std::string> parameters_;
};

}  // namespace

StatusOr<SerializedProgram> Serialize(const Program& program) {
  wire::Model model;
  model.set_specification_version(kSpecificationVersion);
  model.mutable_program()->set_version(1);
  SerializedProgram result;
  for (const Function& function : program) {
    wire::Program::Entry& entry = *model.mutable_program()->add_functions();
    entry.set_key(function.name);
    ABSL_RETURN_IF_ERROR(FunctionWriter(function, *entry.mutable_value(), result).Write());
  }
  *model.mutable_description() = DescriptionOf(program);
  result.model = model.SerializeAsString();
  return result;
}

}  // namespace npuc::mil
