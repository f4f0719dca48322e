#pragma once

#include "calibrate/sweeps.h"
#include "passes/channel_scales.h"

namespace npuc {

// The matmuls that read one tensor, and so share a Hessian and channel scales.
struct SharedInput : Watched {
  // Indices into the list that was planned.
  std::vector<size_t> matmuls = {};
  std::optional<ChannelFold> fold = {};
};

struct Sweep {
  std::vector<SharedInput> inputs = {};
  size_t end = 0;
  // The multiplications for each token.
  int64_t cost = 0;
};

// Groups the matmuls by their inputs, and those into sweeps. The matmuls' graph has the names of
// the program's. An input keeps its fold only if that changes no matrix outside the sweep.
std::vector<Sweep> PlanSweeps(const Program& program, std::span<const CalibratedMatMul> matmuls);

}  // namespace npuc
