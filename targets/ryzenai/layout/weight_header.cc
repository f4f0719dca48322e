#include "targets/ryzenai/layout/weight_header.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "targets/ryzenai/layout/weight_header.pb.h"
#include "targets/ryzenai/ops.h"

namespace npuc::ryzenai {
namespace {

namespace proto = ::ryzenai::onnx_utils::proto;

// `end` is that of all tensors so far but the experts.
void AddOperator(const Node& node, const WeightPlan& plan, proto::Header& header, uint64_t& end) {
  proto::Layer& layer = *header.mutable_layers()->rbegin();
  layer.add_operators(node.name);
  proto::Operator& entry = (*header.mutable_operators())[node.name];
  entry.set_op_type(node.op_type);
  proto::OpMetadata& metadata = (*header.mutable_op_metadata())[node.op_type];
  if (metadata.first().empty()) metadata.set_first(node.name);
  metadata.set_last(node.name);

  for (int slot = 0; slot < std::ssize(node.inputs()); ++slot) {
    const FileLayout::Extent* extent = plan.Find(node.input(slot));
    if (!extent) continue;
    const Tensor& tensor = extent->tensor;
    proto::Tensor& data = *entry.add_data();
    data.set_offset(extent->offset);
    data.set_size(tensor.byte_size());
    data.mutable_shape()->Add(tensor.dims().begin(), tensor.dims().end());
    data.set_data_type(static_cast<int>(tensor.dtype()));
    if (SignatureOf(node)->is_always_packed) {
      header.mutable_external_data()->set_qmoe(true);
    } else {
      end = std::max(end, extent->end());
    }
    if (slot >= PackedSlot(node, 0)) {
      header.mutable_external_data()->set_npu(true);
      metadata.set_max_npu_buffer_size(std::max(metadata.max_npu_buffer_size(), data.size()));
    } else {
      header.mutable_external_data()->set_gpu(true);
      layer.set_size(layer.size() + data.size());
    }
  }
}

std::string SerializeWithSortedMaps(const proto::Header& header) {
  std::string bytes;
  google::protobuf::io::StringOutputStream stream(&bytes);
  google::protobuf::io::CodedOutputStream coded(&stream);
  coded.SetSerializationDeterministic(true);
  std::ignore = header.SerializeToCodedStream(&coded);
  coded.Trim();
  return bytes;
}

}  // namespace

StatusOr<WeightHeader> ParseWeightHeader(const std::string& bytes) {
  proto::Header parsed;
  if (!parsed.ParseFromString(bytes)) return BadInput("it is not a weight header");
  WeightHeader header{.filename = parsed.external_data().filename(),
                      .npu = parsed.external_data().npu(),
                      .gpu = parsed.external_data().gpu()};
  for (const auto& [name, entry] : parsed.operators()) {
    WeightHeader::Operator& op = header.operators[name] = {entry.op_type()};
    for (const proto::Tensor& data : entry.data()) {
      const Shape shape(data.shape().begin(), data.shape().end());
      op.data.push_back({data.offset(), data.size(), {DTypeFromOnnx(data.data_type()), shape}});
    }
  }
  for (const auto& [type, entry] : parsed.op_metadata()) {
    header.op_metadata[type] = {entry.max_npu_buffer_size(), entry.first(), entry.last()};
  }
  for (const proto::Layer& layer : parsed.layers()) {
    header.layers.push_back(
        {layer.offset(), layer.size(), {layer.operators().begin(), layer.operators().end()}});
  }
  return header;
}

std::string SerializeWeightHeader(const Graph& graph, const WeightPlan& plan) {
  proto::Header header;
  int layer = -1;
  uint64_t end = 0;
  for (const Node* node : StreamingOrder(graph)) {
    if (std::exchange(layer, node->origin.layer) != node->origin.layer) header.add_layers();
    AddOperator(*node, plan, header, end);
  }
  // The runtime refuses a header with no layers.
  if (header.layers().empty()) header.add_layers();

  // The GPU's tensors end there, layer after layer.
  for (int i = header.layers_size() - 1; i >= 0; --i) {
    header.mutable_layers(i)->set_offset(end -= header.layers(i).size());
  }
  header.mutable_external_data()->set_filename(plan.file().size() > 0 ? plan.file().path() : "");
  return SerializeWithSortedMaps(header);
}

}  // namespace npuc::ryzenai
