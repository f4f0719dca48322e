#include "backends/ryzenai/describe.h"

#include "ir/ryzenai_ops.h"
#include "weights/v1_int4.h"

namespace npuc::ryzenai {
namespace {

void ListSources(std::span<Value* const> values, std::vector<std::string>& names,
                 std::vector<int>& slots) {
  for (int slot = 0; slot < std::ssize(values); ++slot) {
    if (!values[slot] || values[slot]->kind() == Value::Kind::kConstant) continue;
    for (const std::string& name : values[slot]->source) {
      names.push_back(name);
      slots.push_back(slot);
    }
  }
}

Manifest::FusedNode DescribeNode(const Node& node) {
  Manifest::FusedNode entry{.name = node.name,
                            .op_type = node.op_type,
                            .layer = node.origin.layer,
                            .pass = node.origin.pass,
                            .source_nodes = node.origin.source_nodes};
  ListSources(node.inputs(), entry.source_inputs, entry.source_input_slots);
  ListSources(node.outputs(), entry.source_outputs, entry.source_output_slots);
  return entry;
}

Manifest::Partition DescribePartition(const Partition& partition, const WeightPlan& weights) {
  Manifest::Partition entry{.device = std::string(Name(partition.device)),
                            .weight_bytes = WeightBytes(partition, weights)};
  for (const Node* node : partition.nodes) entry.nodes.push_back(node->name);
  for (const Value* input : partition.inputs) entry.inputs.push_back(input->name());
  for (const Value* output : partition.outputs) entry.outputs.push_back(output->name());
  return entry;
}

}  // namespace

void DescribeLowered(const Compilation& compilation, Build& build) {
  const Graph& graph = *compilation.model.graph;
  Report& report = build.report;
  Manifest& manifest = build.manifest;

  report.max_seq_len = manifest.options.max_seq_len;
  report.offload = MeasureOffload(graph, compilation.layers);
  report.memory = MeasureMemory(graph, compilation.weights, report.max_seq_len);
  for (const Node* node : graph.nodes()) {
    if (DeviceOf(*node) == Device::kCpu) {
      report.cpu_nodes.push_back(
          {node->name, node->op_type, CpuReason(*node, compilation.support)});
    }
  }
  for (const Node* node : StreamingOrder(graph)) manifest.nodes.push_back(DescribeNode(*node));
  for (const Partition& partition : PartitionGraph(graph)) {
    ++(partition.device == Device::kNpu ? report.npu_partitions : report.cpu_partitions);
    manifest.partitions.push_back(DescribePartition(partition, compilation.weights));
  }
}

std::vector<Manifest::Blob> DescribeBlobs(const Graph& graph,
                                          std::initializer_list<const FileLayout*> files) {
  std::map<std::string_view, std::pair<const FileLayout*, const FileLayout::Extent*>> places;
  for (const FileLayout* file : files) {
    for (const FileLayout::Extent& extent : file->extents()) {
      places.try_emplace(extent.name, file, &extent);
    }
  }
  std::vector<Manifest::Blob> blobs;
  for (const Node* node : StreamingOrder(graph)) {
    const std::vector<Projection> projections = Projections(*node);
    for (size_t i = 0; i < projections.size(); ++i) {
      const Projection& w = projections[i];
      const Value* packed = node->input(PackedSlot(*node, i));
      if (!packed || !places.contains(packed->name())) continue;
      const auto [file, extent] = places.at(packed->name());
      blobs.push_back({.name = packed->name(),
                       .node = node->name,
                       .file = file->path(),
                       .offset = extent->offset,
                       .size = extent->tensor.byte_size(),
                       .layout = std::string(v1_int4::kName),
                       .k = w.k(),
                       .n = w.n(),
                       .kernel_k = w.attribute("real_K"),
                       .kernel_n = w.attribute("real_N"),
                       .group = v1_int4::TileRows(w.block_size()),
                       .block_size = w.block_size(),
                       .matrices = w.count()});
    }
  }
  return blobs;
}

}  // namespace npuc::ryzenai
