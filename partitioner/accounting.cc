#include "partitioner/accounting.h"

#include <absl/container/flat_hash_set.h>

#include "ir/ryzenai_ops.h"
#include "weights/v1_int4.h"

namespace npuc {
namespace {

// Adds up constants, each once.
class WeightCounter {
 public:
  explicit WeightCounter(const WeightPlan& plan) : plan_(plan) {}

  uint64_t Count(const Value* value) {
    return seen_.insert(value).second ? plan_.BytesOf(value) : 0;
  }

  uint64_t CountReadBy(const Node& node) {
    uint64_t bytes = 0;
    for (const Value* input : node.inputs()) bytes += Count(input);
    for (const auto& body : node.bodies()) {
      for (const Node* inner : body->nodes()) bytes += CountReadBy(*inner);
      bytes += CountReadBy(*body->return_node());
    }
    return bytes;
  }

 private:
  const WeightPlan& plan_;
  absl::flat_hash_set<const Value*> seen_;
};

uint64_t CacheBytesPerToken(const Node& node, absl::flat_hash_set<const Value*>& seen) {
  if (!node.Is(ryzenai::kGqo) && !node.Is(op::Gqa::kInfo.name)) return 0;
  const Value* past = InputBehindCasts(node.input(op::Gqa::kPastKey));
  // A layer that reads another's cache adds nothing.
  if (!past || !seen.insert(past).second) return 0;
  const int64_t head_size = std::max<int64_t>(op::Gqa(node).head_size(), 0);
  return 2 * op::Gqa(node).kv_num_heads() * head_size * BitWidth(past->type.dtype) / 8;
}

}  // namespace

Offload MeasureOffload(const Graph& graph, const Layers& layers) {
  struct Weights {
    double npu = 0;
    double cpu = 0;
  };
  std::vector<Weights> by_layer(layers.total());
  for (const Node* node : graph.nodes()) {
    Weights& weights = by_layer[node->origin.layer];
    (DeviceOf(*node) == Device::kNpu ? weights.npu : weights.cpu) +=
        static_cast<double>(MatMulWeightCount(*node));
  }
  Offload offload{.total_layers = layers.total()};
  Weights total;
  for (const Weights& weights : by_layer) {
    offload.layers += weights.npu > 0 && weights.cpu == 0 ? 1 : 0;
    total.npu += weights.npu;
    total.cpu += weights.cpu;
  }
  if (total.npu > 0) offload.matmul_weight_percent = 100 * (total.npu / (total.npu + total.cpu));
  return offload;
}

Memory MeasureMemory(const Graph& graph, const WeightPlan& plan, int64_t length) {
  Memory memory;
  absl::flat_hash_set<const Value*> caches;
  WeightCounter counter(plan);
  for (const Node* node : graph.nodes()) {
    const std::vector<Projection> projections = ryzenai::Projections(*node);
    for (size_t i = 0; i < projections.size(); ++i) {
      const Projection& w = projections[i];
      const uint64_t packed = counter.Count(node->input(ryzenai::PackedSlot(*node, i)));
      const KernelShape least = v1_int4::SmallestShape(w.k(), w.n(), w.block_size());
      memory.npu_weight_bytes += packed;
      const KernelShape kernel{w.attribute("real_K", least.k), w.attribute("real_N", least.n)};
      memory.npu_padding_bytes += w.count() * (v1_int4::PackedSize(kernel, w.block_size()) -
                                               v1_int4::PackedSize(least, w.block_size()));
      for (const Value* copy : w.operands()) memory.gpu_weight_bytes += counter.Count(copy);
    }
    memory.cpu_weight_bytes += counter.CountReadBy(*node);
    memory.kv_cache_bytes += CacheBytesPerToken(*node, caches) * length;
  }
  return memory;
}

uint64_t WeightBytes(const Partition& partition, const WeightPlan& plan) {
  WeightCounter counter(plan);
  uint64_t bytes = 0;
  for (const Node* node : partition.nodes) bytes += counter.CountReadBy(*node);
  return bytes;
}

}  // namespace npuc
