// The operators with block-quantized weights, and the mixtures of experts.
#pragma once

#include "ir/ops/checks.h"
#include "ir/projection.h"

namespace npuc::op {

struct MatMulNBits : OpView {
  static ResultTypes Infer(const Node& node);
  static int64_t CountWeights(const Node& node);
  static constexpr OpInfo kInfo{
      .name = {kMicrosoft, "MatMulNBits"},
      .inputs = {"input", "weights", "scales", "zero points", "g_idx", "bias"},
      .attributes = {"K", "N", "bits", "block_size", "accuracy_level"},
      .infer = Infer,
      .count_weights = CountWeights};
  enum Slot : uint8_t { kInput, kWeights, kScales, kZeroPoints, kGroupIndex, kBias, kSlots };
  using OpView::OpView;
  Projection projection() const { return {&node(), {kWeights, kZeroPoints, kBias}}; }
  Value* group_index() const { return input(kGroupIndex); }
};

struct GatherBlockQuantized : OpView {
  static ResultTypes Infer(const Node& node);
  static constexpr OpInfo kInfo{.name = {kMicrosoft, "GatherBlockQuantized"},
                                .inputs = {"data", "indices", "scales"},
                                .infer = Infer};
  using OpView::OpView;
};

// A mixture of experts with float weights of [experts, N, K].
struct MoE : OpView {
  static ResultTypes Infer(const Node& node);
  static int64_t CountWeights(const Node& node);
  static constexpr OpInfo kInfo{
      .name = {kMicrosoft, "MoE"},
      .inputs = {"input", "router values", "FC1 weights", "FC1 bias", "FC2 weights", "FC2 bias",
                 "FC3 weights", "FC3 bias"},
      .attributes = {"activation_type", "activation_alpha", "activation_beta", "swiglu_fusion",
                     "swiglu_limit", "k", "normalize_routing_weights", "use_sparse_mixer"},
      .infer = Infer,
      .count_weights = CountWeights};
  using OpView::OpView;

  Value* router() const { return input(1); }
  // Of layer `fc`, from 0 to 2. Either may be null.
  Value* weights(int fc) const { return input(2 + 2 * fc); }
  Value* bias(int fc) const { return input(3 + 2 * fc); }
};

// A mixture of experts with two quantized layers each.
struct QMoE : OpView {
  static ResultTypes Infer(const Node& node);
  static int64_t CountWeights(const Node& node);
  static constexpr OpInfo kInfo{
      .name = {kMicrosoft, "QMoE"},
      .inputs = {"input", "router values", "FC1 weights", "FC1 scales", "FC1 bias", "FC2 weights",
                 "FC2 scales", "FC2 bias", "FC3 weights", "FC3 scales", "FC3 bias",
                 "FC1 zero points", "FC2 zero points", "FC3 zero points"},
      .attributes = {"activation_type", "activation_alpha", "activation_beta", "swiglu_fusion",
                     "swiglu_limit", "k", "normalize_routing_weights", "use_sparse_mixer",
                     "expert_weight_bits", "block_size"},
      .infer = Infer,
      .count_weights = CountWeights};
  enum Slot : uint8_t { kWeights = 2, kThirdWeights = 8, kZeroPoints = 11, kSlots = 14 };
  struct Sizes {
    int64_t k;
    int64_t n;
    int64_t block_size;
  };

  using OpView::input;
  using OpView::OpView;
  Value* router() const { return input(1); }
  // Only for the operands of layer `fc`, 0 or 1. Its sizes are in no attributes.
  Projection operands(int fc) const {
    return {&node(), {kWeights + 3 * fc, kZeroPoints + fc, kWeights + 3 * fc + 2}};
  }
  int64_t bits() const { return attributes().Int("expert_weight_bits", 4); }
  // The sizes are negative if the weights' shape is unknown.
  int64_t count() const { return input(kWeights)->type.dim(0).size(); }
  Sizes sizes(int fc) const;
};

}  // namespace npuc::op
