#include "ir/projection.h"

namespace npuc {

std::vector<int> Projection::slots() const {
  std::vector<int> present;
  for (const int slot : {layout.weights, layout.weights + 1, layout.zero_points, layout.bias}) {
    if (slot >= 0 && node->input(slot)) present.push_back(slot);
  }
  return present;
}

std::string Projection::AttributeName(std::string_view name) const {
  // The contract spells an expert's K and N in lower case.
  if (is_of_experts() && (name == "K" || name == "N")) name = name == "K" ? "k" : "n";
  return StrCat(layout.prefix, name, layout.suffix);
}

bool Projection::HasNonZeroBias() const {
  if (!bias()) return false;
  const auto data = bias()->constant();
  return !data || !data->IsFilledWith(0);
}

}  // namespace npuc
