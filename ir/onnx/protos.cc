#include "ir/onnx/protos.h"

namespace npuc {
namespace {

// The low `width` bytes of each element. ONNX widens small types in its typed fields.
template <typename Field>
std::string LowBytes(const Field& field, size_t width) {
  std::string bytes;
  bytes.reserve(field.size() * width);
  for (const auto& element : field) {
    bytes.append(reinterpret_cast<const char*>(&element), std::min(width, sizeof element));
  }
  return bytes;
}

// int32_data has one 6-bit element in each entry, where raw_data is a stream of bits.
std::string PackSixBits(const onnx::TensorProto& proto) {
  std::string bytes(CeilDiv<size_t>(size_t{6} * proto.int32_data_size(), 8), '\0');
  size_t position = 0;
  for (const int32_t element : proto.int32_data()) {
    for (int bit = 0; bit < 6; ++bit, ++position) {
      bytes[position / 8] |= static_cast<char>((element >> bit & 1) << position % 8);
    }
  }
  return bytes;
}

class AttributeEncoder {
 public:
  using Proto = onnx::AttributeProto;

  AttributeEncoder(Proto& proto, const TensorEncoder& tensor, const GraphEncoder& graph)
      : proto_(proto), encode_tensor_(tensor), encode_graph_(graph) {}

  void operator()(std::monostate /*opaque*/) {}
  void operator()(int64_t value) { Typed(Proto::INT).set_i(value); }
  void operator()(float value) { Typed(Proto::FLOAT).set_f(value); }
  void operator()(const std::string& value) { Typed(Proto::STRING).set_s(value); }
  void operator()(const Tensor& value) { encode_tensor_(value, *Typed(Proto::TENSOR).mutable_t()); }
  void operator()(const Graph* value) { encode_graph_(*value, *Typed(Proto::GRAPH).mutable_g()); }
  void operator()(const Ints& list) {
    Typed(Proto::INTS).mutable_ints()->Add(list.begin(), list.end());
  }
  void operator()(const std::vector<float>& list) {
    Typed(Proto::FLOATS).mutable_floats()->Add(list.begin(), list.end());
  }
  void operator()(const std::vector<std::string>& list) {
    Typed(Proto::STRINGS).mutable_strings()->Add(list.begin(), list.end());
  }
  void operator()(const std::vector<Tensor>& list) {
    Typed(Proto::TENSORS);
    for (const Tensor& value : list) encode_tensor_(value, *proto_.add_tensors());
  }
  void operator()(const std::vector<Graph*>& list) {
    Typed(Proto::GRAPHS);
    for (const Graph* value : list) encode_graph_(*value, *proto_.add_graphs());
  }

 private:
  Proto& Typed(Proto::AttributeType type) {
    proto_.set_type(type);
    return proto_;
  }

  Proto& proto_;
  const TensorEncoder& encode_tensor_;
  const GraphEncoder& encode_graph_;
};

}  // namespace

Type DecodeType(const onnx::TypeProto& proto) {
  const auto& tensor = proto.tensor_type();
  Type type{DTypeFromOnnx(tensor.elem_type()), std::nullopt};
  if (!tensor.has_shape()) return type;
  type.shape.emplace().reserve(tensor.shape().dim_size());
  for (const auto& dim : tensor.shape().dim()) {
    const bool is_static = dim.has_dim_value() && dim.dim_value() >= 0;
    type.shape->push_back(is_static ? Dim(dim.dim_value()) : Dim::Symbol(dim.dim_param()));
  }
  return type;
}

void EncodeType(const Type& type, onnx::TypeProto& proto) {
  auto& tensor = *proto.mutable_tensor_type();
  tensor.set_elem_type(static_cast<int>(type.dtype));
  if (!type.shape) return;
  auto& shape = *tensor.mutable_shape();
  if (shape.dim_size() != type.rank()) shape.clear_dim();
  for (int axis = 0; axis < type.rank(); ++axis) {
    auto& encoded = axis < shape.dim_size() ? *shape.mutable_dim(axis) : *shape.add_dim();
    const Dim& dim = (*type.shape)[axis];
    if (dim.is_static()) {
      encoded.set_dim_value(dim.size());
    } else if (!dim.is_unknown()) {
      encoded.set_dim_param(dim.symbol());
    }
  }
}

std::string InlineBytes(const onnx::TensorProto& proto) {
  if (proto.has_raw_data()) return proto.raw_data();
  const int bits = BitWidth(DTypeFromOnnx(proto.data_type()));
  if (bits == 6) return PackSixBits(proto);
  const size_t width = CeilDiv(bits, 8);
  // At most one of these fields is in use.
  return LowBytes(proto.float_data(), width) + LowBytes(proto.double_data(), width) +
         LowBytes(proto.int32_data(), width) + LowBytes(proto.int64_data(), width) +
         LowBytes(proto.uint64_data(), width);
}

void EncodeTensorHeader(const Tensor& tensor, onnx::TensorProto& proto) {
  RestoreExtras(tensor.extras, proto);
  proto.set_data_type(static_cast<int>(tensor.dtype()));
  proto.mutable_dims()->Add(tensor.dims().begin(), tensor.dims().end());
}

void EncodeAttribute(const Attribute& attribute, onnx::AttributeProto& proto,
                     const TensorEncoder& encode_tensor, const GraphEncoder& encode_graph) {
  RestoreExtras(attribute.extras, proto);
  proto.set_name(attribute.name);
  std::visit(AttributeEncoder(proto, encode_tensor, encode_graph), attribute.content);
}

void RestoreExtras(const RareText& extras, google::protobuf::MessageLite& proto) {
  // `extras` was serialized from a message of the same type, so parsing cannot fail.
  if (!extras.empty()) std::ignore = proto.ParseFromString(extras.str());
}

}  // namespace npuc
