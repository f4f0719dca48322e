#include "targets/ryzenai/layout/weight_plan.h"

#include <algorithm>

#include "targets/ryzenai/ops.h"

namespace npuc::ryzenai {

void WeightPlan::Offload(const Value& placeholder, Tensor tensor, uint64_t alignment) {
  extent_of_[&placeholder] = file_.extents().size();
  file_.Append(placeholder.name(), std::move(tensor), alignment);
}

const FileLayout::Extent* WeightPlan::Find(const Value* value) const {
  const auto found = extent_of_.find(value);
  return found == extent_of_.end() ? nullptr : &file_.extents()[found->second];
}

std::vector<Node*> StreamingOrder(const Graph& graph) {
  std::vector<Node*> nodes = graph.nodes();
  std::erase_if(nodes, [](const Node* node) { return !IsFused(*node); });
  std::ranges::stable_sort(nodes, {}, [](const Node* node) { return node->origin.layer; });
  return nodes;
}

}  // namespace npuc::ryzenai
