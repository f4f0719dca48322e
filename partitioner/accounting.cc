#include "partitioner/accounting.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace npuc {
namespace {

// An amount of work, by where it is done.
struct Share {
  double npu = 0;
  double cpu = 0;

  void Add(Device device, double amount) { (device == Device::kNpu ? npu : cpu) += amount; }
  double total() const { return npu + cpu; }
  bool is_all_on_npu() const { return npu > 0 && cpu == 0; }
};

}  // namespace

Offload MeasureOffload(const Graph& graph, const Layers& layers, Placement device_of) {
  std::vector<Share> matmuls(layers.total());
  std::vector<Share> attention(layers.total());
  Share weights;
  Share norms;
  for (const Node* node : graph.nodes()) {
    const Device device = device_of(*node);
    const auto count = static_cast<double>(MatMulWeightCount(*node));
    matmuls[node->origin.layer].Add(device, count);
    weights.Add(device, count);
    attention[node->origin.layer].Add(device, Attends(*node) ? 1 : 0);
    norms.Add(device, NormsIn(node->op()));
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

uint64_t WeightCounter::Count(const Value* value) {
  return value && seen_.insert(value).second ? BytesOf(*value) : 0;
}

uint64_t WeightCounter::CountReadBy(const Node& node) {
  uint64_t bytes = 0;
  for (const Value* input : node.inputs()) bytes += Count(input);
  for (const auto& body : node.bodies()) {
    for (const Node* inner : body->nodes()) bytes += CountReadBy(*inner);
    bytes += CountReadBy(*body->return_node());
  }
  return bytes;
}

uint64_t WeightCounter::BytesOf(const Value& value) const {
  if (const Tensor* initializer = value.initializer()) return initializer->byte_size();
  const auto data = value.constant();
  return data ? data->byte_size() : 0;
}

uint64_t KvCacheBytes(const Graph& graph, int64_t length) {
  absl::flat_hash_set<const Value*> seen;
  uint64_t bytes_per_token = 0;
  for (const Node* node : graph.nodes()) {
    if (!AppendsToCache(*node)) continue;
    const op::Gqa gqa(*node);
    const Value* past = InputBehindCasts(gqa.input(op::Gqa::kPastKey));
    // A layer that reads another layer's cache adds nothing.
    if (!past || !seen.insert(past).second) continue;
    const int64_t head_size = std::max<int64_t>(gqa.head_size(), 0);
    bytes_per_token += 2 * gqa.kv_num_heads() * head_size * BitWidth(past->type.dtype) / 8;
  }
  uint64_t fixed_bytes = 0;
  for (const Value* input : graph.inputs()) {
    // The state of a convolution or of a recurrence does not grow.
    const std::optional<Ints> dims = input->type.WithDim(0, 1).static_dims();
    if (input->name().starts_with("past.") && dims)
      fixed_bytes += Tensor::ByteSize(input->type.dtype, *dims).value_or(0);
  }
  return bytes_per_token * length + fixed_bytes;
}

}  // namespace npuc
