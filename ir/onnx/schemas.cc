#include "ir/onnx/schemas.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_split.h>
#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

#include "ir/onnx/protos.h"
#include "ir/onnx/signature.h"

namespace npuc {
namespace {

std::string_view FirstLine(std::string_view text) { return *absl::StrSplit(text, '\n').begin(); }

onnx::NodeProto Sketch(const Node& node) {
  onnx::NodeProto proto;
  proto.set_op_type(node.op_type);
  proto.set_name(node.name);
  for (const Value* value : node.inputs()) proto.add_input(value ? value->name() : "");
  for (const Value* value : node.outputs()) proto.add_output(value ? value->name() : "");
  for (const Attribute& attribute : node.attributes) {
    EncodeAttribute(attribute, *proto.add_attribute(), EncodeTensorHeader, nullptr);
  }
  return proto;
}

std::vector<Type> RunInference(const onnx::OpSchema& schema, const Node& node,
                               onnx::NodeProto& proto) {
  std::deque<onnx::TypeProto> types;
  std::deque<onnx::TensorProto> tensors;
  std::unordered_map<std::string, onnx::TypeProto*> type_of;
  std::unordered_map<std::string, const onnx::TensorProto*> data_of;
  for (const Value* input : node.inputs()) {
    if (!input) continue;
    if (input->type.dtype == DType::kUnknown) return {};
    EncodeType(input->type, *(type_of[input->name()] = &types.emplace_back()));
    if (auto bytes = OperandBytes(*input)) {
      EncodeTensorHeader(*input->constant(), tensors.emplace_back());
      tensors.back().set_raw_data(*std::move(bytes));
      data_of[input->name()] = &tensors.back();
    }
  }

  const onnx::ShapeInferenceOptions options;
  onnx::shape_inference::InferenceContextImpl context(proto, type_of, data_of, {}, options);
  try {
    schema.GetTypeAndShapeInferenceFunction()(context);
  } catch (const std::exception&) {
    // The inputs' shapes may rest on a wrong declaration, so this does not prove the node wrong.
    return {};
  }
  std::vector<Type> outputs;
  outputs.reserve(context.getNumOutputs());
  for (size_t i = 0; i < context.getNumOutputs(); ++i) {
    outputs.push_back(DecodeType(*context.getOutputType(i)));
  }
  return outputs;
}

// Passes read an operator's operands even where nothing else can be said of it.
Status CheckOperands(const Node& node, const onnx::OpSchema& schema) {
  const int count = std::max(schema.min_input(), static_cast<int>(node.inputs().size()));
  for (int slot = 0; slot < count && !schema.inputs().empty(); ++slot) {
    const auto& formal = schema.inputs()[std::min<size_t>(slot, schema.inputs().size() - 1)];
    if (!node.input(slot) && formal.GetOption() != onnx::OpSchema::Optional)
      return BadInput("input ", slot, " (", formal.GetName(), ") is missing");
  }
  const bool needs_output =
      !schema.outputs().empty() && schema.outputs()[0].GetOption() == onnx::OpSchema::Single;
  return needs_output && !node.output() ? BadInput("output 0 is missing") : OkStatus();
}

// Inputs with the same type variable, such as both of a Mul's, must have the same element type.
Status CheckElementTypes(const Node& node, const onnx::OpSchema& schema) {
  std::map<std::string_view, const Value*> first_of;
  for (size_t slot = 0; slot < node.inputs().size() && !schema.inputs().empty(); ++slot) {
    const auto& formal = schema.inputs()[std::min(slot, schema.inputs().size() - 1)];
    const Value* input = node.inputs()[slot];
    if (!input || input->type.dtype == DType::kUnknown || !formal.GetIsHomogeneous()) continue;
    const Value* first = first_of.try_emplace(formal.GetTypeStr(), input).first->second;
    if (first->type.dtype == input->type.dtype) continue;
    return BadInput("'", first->name(), "' is ", Name(first->type.dtype), ", but '", input->name(),
                    "' is ", Name(input->type.dtype));
  }
  return OkStatus();
}

// onnx's inference allocates a dimension for each element of a shape operand, however long that
// operand claims to be.
bool HasAbsurdRank(const Node& node) {
  if (!node.IsAnyOf({"Reshape", "Expand", "ConstantOfShape", "Col2Im", "AffineGrid"})) return false;
  const int first = node.op_type == "ConstantOfShape" ? 0 : 1;
  return std::ranges::any_of(std::span(node.inputs()).subspan(first), [](const Value* shape) {
    return shape && shape->type.dim(0).size() > kLongestOperandRead;
  });
}

StatusOr<std::vector<Type>> CheckAndInfer(const Node& node, int64_t opset) {
  const onnx::OpSchema* schema =
      onnx::OpSchemaRegistry::Schema(node.op_type, static_cast<int>(opset), node.domain);
  const onnx::OpSchema* nearest =
      schema ? schema : onnx::OpSchemaRegistry::Schema(node.op_type, node.domain);
  if (nearest) ABSL_RETURN_IF_ERROR(CheckOperands(node, *nearest));
  // A later release of onnx may have added an attribute, whose effect we then cannot know.
  const auto is_known = [&](const Attribute& attribute) {
    return schema->attributes().contains(attribute.name);
  };
  if (!schema || schema->Deprecated() || !std::ranges::all_of(node.attributes, is_known) ||
      !node.bodies().empty() || HasAbsurdRank(node)) {
    return std::vector<Type>{};
  }
  ABSL_RETURN_IF_ERROR(CheckElementTypes(node, *schema));
  if (const std::string_view form = node.attributes.String("approximate", "none");
      form != "none" && form != "tanh")
    return BadInput("attribute approximate must be none or tanh, but is ", form);
  onnx::NodeProto proto = Sketch(node);
  try {
    schema->Verify(proto);
  } catch (const std::exception& error) {
    return BadInput(FirstLine(error.what()));
  }
  // Some operators, such as LessOrEqual, got their inference only in a later version.
  if (!schema->has_type_and_shape_inference_function()) {
    schema = onnx::OpSchemaRegistry::Schema(node.op_type, node.domain);
  }
  return RunInference(*schema, node, proto);
}

}  // namespace

int64_t NewestKnownOpset() {
  return onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second;
}

std::optional<Attribute::Content> StandardDefault(const Node& node, std::string_view name,
                                                  int64_t opset) {
  const onnx::OpSchema* schema =
      onnx::OpSchemaRegistry::Schema(node.op_type, static_cast<int>(opset), node.domain);
  if (!schema || !schema->attributes().contains(std::string(name))) return std::nullopt;
  const onnx::AttributeProto& value = schema->attributes().at(std::string(name)).default_value;
  if (value.has_i()) return value.i();
  if (value.has_f()) return value.f();
  if (value.has_s()) return value.s();
  return std::nullopt;
}

// The layers of a model repeat the same signatures, and onnx's inference is slow. A failure
// names the node's values, so it is not remembered.
StatusOr<std::vector<Type>> InferStandardTypes(const Node& node, int64_t opset) {
  constexpr size_t kMostRemembered = 2048;
  thread_local absl::flat_hash_map<std::string, std::vector<Type>> remembered;
  std::optional<std::string> signature = SignatureOf(node, opset);
  if (!signature) return CheckAndInfer(node, opset);
  if (const auto found = remembered.find(*signature); found != remembered.end())
    return found->second;
  ABSL_ASSIGN_OR_RETURN(std::vector<Type> types, CheckAndInfer(node, opset));
  if (remembered.size() == kMostRemembered) remembered.clear();
  remembered.emplace(*std::move(signature), types);
  return types;
}

}  // namespace npuc
