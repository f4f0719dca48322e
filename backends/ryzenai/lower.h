#pragma once

#include "backends/ryzenai/kernels.h"
#include "passes/pass_manager.h"

namespace npuc::ryzenai {

// What is settled before the passes run.
struct Setup {
  const BuildOptions& options;
  const Strategy& strategy;
  const Kernels& kernels;
  Steering steering;
  Preparation preparation;
};

struct Lowered {
  // With its report, its verdict and most of its manifest, but no files yet.
  Build build;
  WeightPlan weights;
  int total_layers;
};

// Runs the strategy on the model, and judges the result.
StatusOr<Lowered> Lower(Model& model, const Setup& setup, std::span<PassHook* const> hooks);

}  // namespace npuc::ryzenai
