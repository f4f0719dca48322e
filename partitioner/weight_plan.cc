#include "partitioner/weight_plan.h"

#include <algorithm>

#include "ir/ryzenai_ops.h"

namespace npuc {

void WeightPlan::Offload(const Value& placeholder, Tensor tensor, uint64_t alignment) {
  extent_of_[&placeholder] = file_.extents().size();
  file_.Append(placeholder.name(), std::move(tensor), alignment);
}

const FileLayout::Extent* WeightPlan::Find(const Value* value) const {
  const auto found = extent_of_.find(value);
  return found == extent_of_.end() ? nullptr : &file_.extents()[found->second];
}

uint64_t WeightPlan::BytesOf(const Value* value) const {
  if (!value) return 0;
  if (const FileLayout::Extent* extent = Find(value)) return extent->tensor.byte_size();
  if (const Tensor* initializer = value->initializer()) return initializer->byte_size();
  const auto data = value->constant();
  return data ? data->byte_size() : 0;
}

std::vector<Node*> StreamingOrder(const Graph& graph) {
  std::vector<Node*> nodes = graph.nodes();
  std::erase_if(nodes, [](const Node* node) { return !ryzenai::IsFused(*node); });
  std::ranges::stable_sort(nodes, {}, [](const Node* node) { return node->origin.layer; });
  return nodes;
}

}  // namespace npuc
