#pragma once

#include "passes/pass_manager.h"
#include "targets/ryzenai/bins/selection.h"

namespace npuc::ryzenai {

// The choices that are settled before the passes run.
struct Setup {
  const BuildOptions& options;
  const Strategy& strategy;
  const Kernels& kernels;
  Steering steering;
  Preparation preparation;
  // Whether the strategy has no pass that would offload anything but matmuls.
  bool only_matmuls;
};

struct Lowered {
  // With its report, its verdict and most of its manifest, but no files yet.
  Build build;
  Npu npu;
};

// Runs the strategy on the model, and judges the result.
StatusOr<Lowered> Lower(Model& model, const Setup& setup, std::span<PassHook* const> hooks);

}  // namespace npuc::ryzenai
