#pragma once

#include "ir/ops.h"
#include "weights/quantized_matrix.h"

namespace npuc {

// Why not, or nothing for yes.
using Refusal = std::optional<std::string>;

// Decides what may go to the NPU. Every fusion asks before it lowers, since a fused operator cannot
// go back to the CPU.
class NpuSupport {
 public:
  // Whether a stock node may become part of a fused operator.
  Refusal Refuse(const Node& node) const;

  // The shape that such a matrix is padded to.
  KernelShape KernelFor(int64_t k, int64_t n, int64_t block_size) const;
};

}  // namespace npuc
