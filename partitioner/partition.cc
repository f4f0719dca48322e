#include "partitioner/partition.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace npuc {
namespace {

std::vector<Partition> Schedule(const Graph& graph, Placement device_of, Device first) {
  absl::flat_hash_map<const Node*, size_t> stage_of = {{nullptr, 0}};
  std::vector<Partition> stages;
  for (Node* node : graph.nodes()) {
    size_t stage = 0;
    node->ForEachOperand(
        [&](const Value& operand) { stage = std::max(stage, stage_of.at(operand.producer())); });
    const Device device = device_of(*node);
    if ((stage % 2 == 0) != (device == first)) ++stage;
    stage_of[node] = stage;
    stages.resize(std::max(stages.size(), stage + 1));
    stages[stage].device = device;
    stages[stage].nodes.push_back(node);
  }
  std::erase_if(stages, [](const Partition& stage) { return stage.nodes.empty(); });
  return stages;
}

void FindBorders(const Graph& graph, Partition& partition) {
  const absl::flat_hash_set<const Node*> members(partition.nodes.begin(), partition.nodes.end());
  const auto is_outside = [&](const Use& use) {
    return !members.contains(use.node->AncestorIn(graph));
  };
  absl::flat_hash_set<const Value*> seen;
  for (const Node* node : partition.nodes) {
    node->ForEachOperand([&](Value& operand) {
      const bool is_fed = operand.kind() == Value::Kind::kInput ||
                          (operand.producer() && !members.contains(operand.producer()));
      if (is_fed && seen.insert(&operand).second) partition.inputs.push_back(&operand);
    });
    for (Value* output : node->outputs()) {
      if (output && std::ranges::any_of(output->uses(), is_outside)) {
        partition.outputs.push_back(output);
      }
    }
  }
}

}  // namespace

std::vector<Partition> PartitionGraph(const Graph& graph, Placement device_of) {
  std::vector<Partition> partitions = Schedule(graph, device_of, Device::kCpu);
  std::vector<Partition> other = Schedule(graph, device_of, Device::kNpu);
  if (other.size() < partitions.size()) partitions.swap(other);
  for (Partition& partition : partitions) FindBorders(graph, partition);
  return partitions;
}

}  // namespace npuc
