// An NPU that computes in fp16 overflows where the CPU's fp32 does not. This watches a run in fp32
// for such values: the matmuls' operands and results, and the sums. It also watches for the values
// that a pair clips.
#pragma once

#include "exec/array.h"
#include "exec/steps.h"
#include "ir/graph.h"
#include "ir/pairs.h"

namespace npuc {

class OverflowWatch {
 public:
  // The further output of the model, with the peak of each watched value.
  static constexpr char kOutput[] = "npuc.peaks";

  // Watches nothing.
  OverflowWatch() = default;
  explicit OverflowWatch(Model& model);

  // Takes the outputs of a step.
  void See(const Arrays& outputs);
  // Show it the steps of RunSteps().
  std::vector<Observer> Observers();

  // Names the first value that overflowed since the last call, if any did.
  std::optional<std::string> TakeFinding();

 private:
  struct Watched {
    std::string node;
    // Set for the input of a pair, whose peak is its distance from the grid's middle.
    std::optional<PairGrid> grid = {};
  };

  std::vector<Watched> watched_;
  std::optional<std::string> finding_;
};

}  // namespace npuc
