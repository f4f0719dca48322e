#include "targets/ryzenai/describe.h"

#include "partitioner/partition.h"
#include "targets/ryzenai/ops.h"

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

// Counts a weight that has moved to the weight file at its size there.
class PlannedWeightCounter final : public WeightCounter {
 public:
  explicit PlannedWeightCounter(const WeightPlan& plan) : plan_(plan) {}

 protected:
  uint64_t BytesOf(const Value& value) const override {
    const FileLayout::Extent* extent = plan_.Find(&value);
    return extent ? extent->tensor.byte_size() : WeightCounter::BytesOf(value);
  }

 private:
  const WeightPlan& plan_;
};

Memory MeasureMemory(const Graph& graph, const Npu& npu, int64_t length) {
  const TileLayout& layout = npu.generation().layout;
  Memory memory{.kv_cache_bytes = StateBytes(graph, length),
                .fixed_state_bytes = StateBytes(graph, 0)};
  PlannedWeightCounter counter(npu.weights());
  for (const Node* node : graph.nodes()) {
    const std::vector<Projection> projections = Projections(*node);
    for (size_t i = 0; i < projections.size(); ++i) {
      const Projection& w = projections[i];
      const KernelShape least = layout.SmallestShape(w.k(), w.n(), w.block_size());
      const KernelShape kernel{w.attribute("real_K", least.k), w.attribute("real_N", least.n)};
      memory.npu_weight_bytes += counter.Count(node->input(PackedSlot(*node, i)));
      memory.npu_padding_bytes += w.count() * (layout.PackedSize(kernel, w.block_size()) -
                                               layout.PackedSize(least, w.block_size()));
      for (const Value* copy : w.operands()) memory.gpu_weight_bytes += counter.Count(copy);
    }
    memory.cpu_weight_bytes += counter.CountReadBy(*node);
  }
  return memory;
}

Manifest::Partition DescribePartition(const Partition& partition, const WeightPlan& weights) {
  Manifest::Partition entry{.device = std::string(Name(partition.device))};
  PlannedWeightCounter counter(weights);
  for (const Node* node : partition.nodes) entry.weight_bytes += counter.CountReadBy(*node);
  for (const Node* node : partition.nodes) entry.nodes.push_back(node->name);
  for (const Value* input : partition.inputs) entry.inputs.push_back(input->name());
  for (const Value* output : partition.outputs) entry.outputs.push_back(output->name());
  return entry;
}

}  // namespace

void DescribeLowered(const Graph& graph, const Npu& npu, Build& build) {
  build.CountGraph(graph);
  Report& report = build.report;
  report.max_seq_len = build.manifest.options.max_seq_len;
  build.Account(graph, npu.layers());
  report.memory = MeasureMemory(graph, npu, report.max_seq_len);
  for (const Node* node : graph.nodes()) {
    if (DeviceOf(*node) == Device::kCpu) {
      report.cpu_nodes.push_back({node->name, node->op_type, CpuReason(*node, npu)});
    }
  }
  for (const Node* node : StreamingOrder(graph)) {
    Manifest::FusedNode& entry = build.List(*node);
    entry.bias_outside = node->origin.bias_outside;
    ListSources(node->inputs(), entry.source_inputs, entry.source_input_slots);
    ListSources(node->outputs(), entry.source_outputs, entry.source_output_slots);
  }
  for (const Partition& partition : PartitionGraph(graph))
    build.List(DescribePartition(partition, npu.weights()));
  report.offload.crossings = std::max(report.npu_partitions + report.cpu_partitions - 1, 0);
}

std::vector<Manifest::Blob> DescribeBlobs(const Graph& graph, const TileLayout& layout,
                                          std::initializer_list<const FileLayout*> files) {
  std::map<std::string_view, std::pair<const FileLayout*, const FileLayout::Extent*>> places;
  for (const FileLayout* file : files) {
    for (const FileLayout::Extent& extent : file->extents()) {
      places.try_emplace(extent.name, file, &extent);
    }
  }
  std::vector<Manifest::Blob> blobs;
  for (const Node* node : StreamingOrder(graph)) {
    for (size_t i = 0; i < SignatureOf(*node)->blobs(); ++i) {
      const std::vector<Projection> parts = ProjectionsInBlob(*node, i);
      const Projection& w = parts[0];
      const Value* packed = node->input(PackedSlot(*node, i));
      if (!packed || !places.contains(packed->name())) continue;
      const auto [file, extent] = places.at(packed->name());
      blobs.push_back({.name = packed->name(),
                       .node = node->name,
                       .file = file->path(),
                       .offset = extent->offset,
                       .size = extent->tensor.byte_size(),
                       .layout = std::string(layout.name),
                       .k = w.k(),
                       .n = w.n(),
                       .kernel_k = w.attribute("real_K"),
                       .kernel_n = w.attribute("real_N"),
                       .group = TileRows(w.block_size()),
                       .block_size = w.block_size(),
                       .matrices = w.count(),
                       .second_k = parts.size() > 1 ? parts[1].k() : 0,
                       .second_n = parts.size() > 1 ? parts[1].n() : 0});
    }
  }
  return blobs;
}

}  // namespace npuc::ryzenai
