// Conversions between the IR's small parts and their protobuf messages. Private to this folder.
#pragma once

#include <onnx/onnx_pb.h>

#include <functional>

#include "ir/graph.h"

namespace npuc {

Type DecodeType(const onnx::TypeProto& proto);
// Updates `proto` in place, so that its denotations survive.
void EncodeType(const Type& type, onnx::TypeProto& proto);

// The data that `proto` holds itself, in whichever field, as the bytes that raw_data would have.
std::string InlineBytes(const onnx::TensorProto& proto);
// Everything but the data.
void EncodeTensorHeader(const Tensor& tensor, onnx::TensorProto& proto);

using TensorEncoder = std::function<void(const Tensor&, onnx::TensorProto&)>;
using GraphEncoder = std::function<void(const Graph&, onnx::GraphProto&)>;
void EncodeAttribute(const Attribute& attribute, onnx::AttributeProto& proto,
                     const TensorEncoder& encode_tensor, const GraphEncoder& encode_graph);

// Starts `proto` from the fields that the reader set aside.
void RestoreExtras(const RareText& extras, google::protobuf::MessageLite& proto);

}  // namespace npuc
