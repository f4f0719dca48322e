#include "ir/onnx/writer.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "ir/onnx/protos.h"
#include "support/paths.h"

namespace npuc {
namespace {

// ONNX Runtime maps external data, and its kernels like aligned operands.
constexpr uint64_t kDataAlignment = 64;

void EncodeValue(const Value& value, onnx::ValueInfoProto& proto) {
  RestoreExtras(value.extras, proto);
  proto.set_name(value.name());
  if (value.type.dtype != DType::kUnknown) EncodeType(value.type, *proto.mutable_type());
}

// Appends a message that is encoded already.
void AppendField(int number, const std::string& message, std::string& bytes) {
  constexpr int kLengthDelimited = 2;
  google::protobuf::io::StringOutputStream stream(&bytes);
  google::protobuf::io::CodedOutputStream out(&stream);
  out.WriteTag(number << 3 | kLengthDelimited);
  out.WriteVarint64(message.size());
  out.WriteString(message);
}

class Writer {
 public:
  explicit Writer(TensorLocator locate) : locate_(locate) {}

  StatusOr<std::string> Serialize(const Model& model) {
    onnx::ModelProto proto;
    RestoreExtras(model.extras, proto);
    proto.set_ir_version(model.ir_version);
    for (const Opset& opset : model.opsets) {
      auto& encoded = *proto.add_opset_import();
      encoded.set_domain(opset.domain);
      encoded.set_version(opset.version);
    }
    std::string graph;
    onnx::GraphProto rest;
    EncodeGraph(*model.graph, rest, &graph);
    Drain(rest, graph);
    for (const LocalFunction& function : model.functions) {
      EncodeFunction(function, *proto.add_functions());
    }
    ABSL_RETURN_IF_ERROR(status_);
    std::string bytes;
    if (!proto.SerializeToString(&bytes) || graph.size() > INT32_MAX - bytes.size())
      return BadInput("the graph alone is over 2 GiB");
    AppendField(onnx::ModelProto::kGraphFieldNumber, graph, bytes);
    return bytes;
  }

 private:
  void EncodeFunction(const LocalFunction& function, onnx::FunctionProto& proto) {
    RestoreExtras(function.extras, proto);
    for (const Value* input : function.body->inputs()) proto.add_input(input->name());
    for (const Node* node : function.body->nodes()) EncodeNode(*node, *proto.add_node());
    for (const Value* output : function.body->outputs()) proto.add_output(output->name());
  }

  // Parts of a message that are serialized one after the other read as one message.
  void Drain(onnx::GraphProto& proto, std::string& bytes) {
    if (!proto.AppendToString(&bytes)) status_.Update(BadInput("the graph alone is over 2 GiB"));
    proto.Clear();
  }

  // A message is ten times as large as its bytes, so a large graph's is drained as it grows.
  void EncodeGraph(const Graph& graph, onnx::GraphProto& proto, std::string* drained = nullptr) {
    const auto keep_small = [&] {
      constexpr int kMostParts = 1024;
      if (drained && proto.node_size() + proto.initializer_size() >= kMostParts)
        Drain(proto, *drained);
    };
    RestoreExtras(graph.extras, proto);
    if (proto.name().empty()) proto.set_name("graph");
    for (const Value* input : graph.inputs()) EncodeValue(*input, *proto.add_input());
    for (const Value* value : graph.initializers()) {
      keep_small();
      auto& initializer = *proto.add_initializer();
      EncodeTensor(*value->initializer(), value->name(), initializer);
      initializer.set_name(value->name());
      if (value->kind() == Value::Kind::kConstant && !value->extras.empty()) {
        EncodeValue(*value, *proto.add_value_info());
      }
    }
    for (const Node* node : graph.nodes()) {
      keep_small();
      EncodeNode(*node, *proto.add_node());
      for (const Value* value : node->outputs()) {
        if (!value || value->IsGraphOutput()) continue;
        if (value->type.dtype != DType::kUnknown || !value->extras.empty()) {
          EncodeValue(*value, *proto.add_value_info());
        }
      }
    }
    for (const Value* output : graph.outputs()) EncodeValue(*output, *proto.add_output());
  }

  void EncodeNode(const Node& node, onnx::NodeProto& proto) {
    RestoreExtras(node.extras, proto);
    proto.set_op_type(node.op_type);
    if (!node.domain.empty()) proto.set_domain(node.domain);
    if (!node.name.empty()) proto.set_name(node.name);
    for (const Value* value : node.inputs()) proto.add_input(value ? value->name() : "");
    for (const Value* value : node.outputs()) proto.add_output(value ? value->name() : "");
    for (const Attribute& attribute : node.attributes) {
      EncodeAttribute(
          attribute, *proto.add_attribute(),
          [&](const Tensor& tensor, auto& out) { EncodeTensor(tensor, node.name, out); },
          [&](const Graph& body, auto& out) { EncodeGraph(body, out); });
    }
  }

  void EncodeTensor(const Tensor& tensor, const std::string& name, onnx::TensorProto& proto) {
    EncodeTensorHeader(tensor, proto);
    // ONNX Runtime needs shapes and axes to be inline.
    const bool is_shape = tensor.dtype() == DType::kInt64 && tensor.element_count() <= 16;
    const std::optional<FilePlace> place = is_shape ? std::nullopt : locate_(name, tensor);
    if (!place) {
      std::string& bytes = *proto.mutable_raw_data();
      bytes.resize(tensor.byte_size());
      status_.Update(Within(tensor.Read(0, WritableBytes(bytes)), "tensor '", name, "'"));
      return;
    }
    proto.set_data_location(onnx::TensorProto::EXTERNAL);
    const auto add_entry = [&](const char* key, const std::string& value) {
      auto& entry = *proto.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    };
    add_entry("location", PathText(place->path));
    add_entry("offset", StrCat(place->offset));
    add_entry("length", StrCat(tensor.byte_size()));
  }

  TensorLocator locate_;
  Status status_;
};

}  // namespace

StatusOr<std::string> SerializeOnnx(const Model& model, FileLayout& data, uint64_t threshold) {
  return SerializeOnnx(
      model, [&](const std::string& name, const Tensor& tensor) -> std::optional<FilePlace> {
        if (tensor.byte_size() <= threshold) return std::nullopt;
        return FilePlace{PathFromText(data.path()), data.AppendOnce(name, tensor, kDataAlignment)};
      });
}

StatusOr<std::string> SerializeOnnx(const Model& model, TensorLocator locate) {
  return Writer(locate).Serialize(model);
}

}  // namespace npuc
