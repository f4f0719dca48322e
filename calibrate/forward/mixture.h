// A mixture of float SwiGLU experts, computed an expert at a time. Unlike a runtime, it also shows
// what lies between an expert's two layers.
#pragma once

#include "calibrate/forward/products.h"
#include "ir/graph.h"

namespace npuc {

class Mixture {
 public:
  // Nothing unless the node has FloatBanksOf().
  static std::optional<Mixture> Of(const Node& node);

  const Node& node() const { return *node_; }
  int64_t count() const;
  // How many experts each token chooses.
  int64_t chosen() const { return node_->attributes.Int("k", 1); }
  // Layer `fc` of all experts, side by side.
  const Tensor& bank(int fc) const { return banks_[fc]; }
  const std::array<Tensor, 2>& banks() const { return banks_; }
  // Layer `fc` of one expert, K x N.
  Tensor MatrixOf(int fc, int64_t expert) const;

  // For each input of the expert's first layer, the input of its second.
  StatusOr<std::vector<Array>> Activate(int64_t expert, std::span<const Array> inputs,
                                        int threads) const;
  // The node's result for each pair of rows and router logits. The node must pass CanRunByExpert().
  StatusOr<std::vector<Array>> Run(std::span<const Array* const> rows,
                                   std::span<const Array* const> logits, int threads) const;

 private:
  Mixture(const Node& node, std::array<Tensor, 2> banks) : node_(&node), banks_(std::move(banks)) {}

  StatusOr<std::vector<Array>> Project(int fc, int64_t expert, std::span<const Array> inputs,
                                       int threads) const;

  const Node* node_;
  std::array<Tensor, 2> banks_;
};

}  // namespace npuc
