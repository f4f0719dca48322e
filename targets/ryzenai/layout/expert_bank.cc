#include "targets/ryzenai/layout/expert_bank.h"

namespace npuc::ryzenai {

Tensor ExpertBank(std::span<const std::vector<Tensor>> matrices, int64_t alignment) {
  std::vector<Tensor> parts;
  int64_t size = 0;
  for (const std::vector<Tensor>& expert : matrices) {
    for (const Tensor& matrix : expert) size += parts.emplace_back(matrix).element_count();
    const int64_t tail = RoundUp(size, alignment) - size;
    parts.push_back(Tensor::Filled(DType::kInt8, {tail}, 0));
    size += tail;
  }
  return Tensor::Concat({size}, std::move(parts));
}

}  // namespace npuc::ryzenai
