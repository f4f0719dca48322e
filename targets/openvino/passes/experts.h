// A mixture of E experts in the form that the NPU plugin runs sparsely. The graph sends all N
// tokens through all experts, and the plugin finds by its shape that only the chosen ones count:
//
//   shares = Scatter(0, TopK(Softmax(scores)), normalized)            [E, 1, N, 1]
//   rows   = Tile(x)                                                  [E, N, width]
//   y      = ReduceSum(down(activation(rows)) * shares)
//
// SwiGLU has gpt-oss's form, with gate and up in one interleaved matrix, a bias and a limit. Gelu
// has Gemma 4's, with two matrices and no bias.
#pragma once

#include <map>

#include "targets/openvino/ir/ops.h"
#include "targets/openvino/ir/weight_forms.h"

namespace npuc::openvino {

class ExpertLowering {
 public:
  // For a MoE, or a QMoE with one scale for each channel. An error says what the form lacks.
  StatusOr<Value*> Mix(const Node& mixture, Ops& ops);

 private:
  Value* Shares(Value* scores, int64_t experts, int64_t chosen, Ops& ops);

  int64_t chosen_ = 0;
  std::map<int64_t, Tensor> identities_;
};

}  // namespace npuc::openvino
