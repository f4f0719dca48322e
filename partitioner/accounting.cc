#include "partitioner/accounting.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "ir/ryzenai_ops.h"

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

// An amount of work, by where it is done.
struct Share {
  double npu = 0;
  double cpu = 0;

  void Add(const Node& node, double amount) {
    (DeviceOf(node) == Device::kNpu ? npu : cpu) += amount;
  }
  double total() const { return npu + cpu; }
  bool is_all_on_npu() const { return npu > 0 && cpu == 0; }
};

}  // namespace

int NormsIn(std::string_view op_type) {
  if (op_type == ryzenai::kSsgmlp.type) return 4;
  if (op_type == ryzenai::kSsmlp.type) return 2;
  const bool is_norm = op_type == ryzenai::kSlrn.type || op_type == ryzenai::kSslrn.type ||
                       op_type.ends_with("Normalization");
  return is_norm ? 1 : 0;
}

Offload MeasureOffload(const Graph& graph, const Layers& layers) {
  std::vector<Share> matmuls(layers.total());
  std::vector<Share> attention(layers.total());
  Share weights;
  Share norms;
  for (const Node* node : graph.nodes()) {
    const auto count = static_cast<double>(MatMulWeightCount(*node));
    matmuls[node->origin.layer].Add(*node, count);
    weights.Add(*node, count);
    attention[node->origin.layer].Add(*node, Attends(*node) ? 1 : 0);
    norms.Add(*node, NormsIn(node->op_type));
  }
  const auto count = [](const std::vector<Share>& by_layer, auto condition) {
    return static_cast<int>(std::ranges::count_if(by_layer, condition));
  };
  return {.layers = count(matmuls, &Share::is_all_on_npu),
          .total_layers = layers.total(),
          .matmul_weight_percent = weights.npu > 0 ? 100 * (weights.npu / weights.total()) : 0,
          .attention_layers = count(attention, &Share::is_all_on_npu),
          .total_attention_layers =
              count(attention, [](const Share& share) { return share.total() > 0; }),
          .norms = static_cast<int>(norms.npu),
          .total_norms = static_cast<int>(norms.total())};
}

Memory MeasureMemory(const Graph& graph, const WeightPlan& plan, int64_t length,
                     const TileLayout& layout) {
  Memory memory;
  absl::flat_hash_set<const Value*> caches;
  WeightCounter counter(plan);
  for (const Node* node : graph.nodes()) {
    const std::vector<Projection> projections = ryzenai::Projections(*node);
    for (size_t i = 0; i < projections.size(); ++i) {
      const Projection& w = projections[i];
      const uint64_t packed = counter.Count(node->input(ryzenai::PackedSlot(*node, i)));
      const KernelShape least = layout.SmallestShape(w.k(), w.n(), w.block_size());
      memory.npu_weight_bytes += packed;
      const KernelShape kernel{w.attribute("real_K", least.k), w.attribute("real_N", least.n)};
      memory.npu_padding_bytes += w.count() * (layout.PackedSize(kernel, w.block_size()) -
                                               layout.PackedSize(least, w.block_size()));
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
