// An NPU that computes in fp16 overflows where the CPU's fp32 does not. This watches a run in fp32
// for such values: the matmuls' operands and results, and the sums.
#pragma once

#include "exec/array.h"
#include "ir/graph.h"

namespace npuc {

class OverflowWatch {
 public:
  // The further output of the model, with the peak of each watched value.
  static constexpr char kOutput[] = "npuc.peaks";

  explicit OverflowWatch(Model& model);

  bool is_watching() const { return !nodes_.empty(); }
  // Takes the outputs of a step.
  void See(const Arrays& outputs);
  // Names the first value that overflowed since the last call, if any did.
  std::optional<std::string> TakeFinding();

 private:
  std::vector<std::string> nodes_;
  std::optional<std::string> finding_;
};

}  // namespace npuc
