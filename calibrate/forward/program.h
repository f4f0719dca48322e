// A model in fp32, cut at its matmuls into steps, each of which runs for several inputs at once.
// A matmul reads its weights a band at a time, and ONNX Runtime computes what lies between.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "calibrate/forward/products.h"
#include "exec/segments.h"
#include "exec/session.h"

namespace npuc {

class Program {
 public:
  // The values that are named in `watched` are outputs of steps, as the graph's outputs are.
  // No run has more than `positions` tokens.
  Program(const Model& model, int64_t positions, std::span<const std::string> watched, int threads);

  const Graph& graph() const { return *model_.graph; }
  size_t size() const { return steps_.size(); }
  const Segment& segment(size_t step) const { return steps_[step].segment; }
  // How many weights the step multiplies each token by.
  int64_t weight_count(size_t step) const;
  bool IsReadFrom(size_t step, const std::string& name) const;

  // The frame that takes the tokens through the model at once, from empty states.
  StatusOr<Arrays> FirstFrame(std::vector<int64_t> tokens) const;

  // Each frame holds the values of one run. The step adds its outputs, and takes away the inputs
  // that no later step reads. A frame's results do not depend on the number of threads.
  // `weights` take the place of those of a step that is a float matmul or lookup.
  Status Run(size_t step, std::span<Arrays> frames, const std::optional<Tensor>& weights = {});
  // Frees what the step keeps for its next run.
  void Close(size_t step) { steps_[step].session.reset(); }

 private:
  struct Step {
    Segment segment;
    std::optional<Session> session = {};
  };

  Status RunSession(Step& step, std::span<Arrays> frames);
  Status RunAlone(const Segment& segment, std::span<Arrays> frames,
                  const std::optional<Tensor>& weights) const;

  Model model_;
  int threads_;
  std::vector<Step> steps_;
  absl::flat_hash_map<std::string, size_t> last_readers_;
  // The constants that several steps read, such as rotary tables.
  Arrays shared_;
};

}  // namespace npuc
