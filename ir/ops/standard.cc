#include "ir/ops/standard.h"

#include <algorithm>
#include <numeric>

namespace npuc::op {

int64_t MatMul::CountWeights(const Node& node) {
  const Value* weights = node.input(1);
  while (weights && (As<Dequantize>(weights->producer()) || As<Transpose>(weights->producer()))) {
    weights = weights->producer()->input(0);
  }
  const auto data = weights ? weights->constant() : std::nullopt;
  return data && data->dims().size() == 2 ? data->element_count() : 0;
}

std::optional<Ints> Reshape::target() const {
  const auto data = shape() ? shape()->constant() : std::nullopt;
  return data && attributes().Int("allowzero") == 0 ? data->SmallInts() : std::nullopt;
}

Ints Transpose::permutation(int rank) const {
  Ints reversed(std::max(rank, 0));
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const Ints* given = attributes().Get<Ints>("perm");
  if (!given) return reversed;
  return std::ranges::is_permutation(*given, reversed) ? *given : Ints();
}

}  // namespace npuc::op
