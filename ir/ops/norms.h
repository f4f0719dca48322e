// ONNX Runtime's own norms.
#pragma once

#include "ir/op_info.h"

namespace npuc::op {

// Not an ONNX operator, though ONNX Runtime has it in the default domain.
struct RmsNorm : OpView {
  static ResultTypes Infer(const Node& node);
  static constexpr OpInfo kInfo{.name = {"", "SimplifiedLayerNormalization"},
                                .inputs = {"input", "gain"},
                                .attributes = {"epsilon", "axis", "stash_type"},
                                .infer = Infer,
                                .norms = 1};
  using OpView::OpView;
  Value* gain() const { return input(1); }
  float epsilon() const { return attributes().Float("epsilon", 1e-5F); }
  bool is_over_last_axis() const;
};

// sum = x + skip;  y = RmsNorm(sum)
struct SkipRmsNorm : OpView {
  static ResultTypes Infer(const Node& node);
  static constexpr OpInfo kInfo{.name = {kMicrosoft, "SkipSimplifiedLayerNormalization"},
                                .inputs = {"input", "skip", "gain", "bias"},
                                .attributes = {"epsilon"},
                                .commutes = true,
                                .infer = Infer,
                                .norms = 1};
  static constexpr int kSum = 3;
  using OpView::OpView;
  Value* skip() const { return input(1); }
  Value* gain() const { return input(2); }
  float epsilon() const { return attributes().Float("epsilon", 1e-12F); }
};

struct SkipLayerNorm : OpView {
  static constexpr OpInfo kInfo{.name = {kMicrosoft, "SkipLayerNormalization"},
                                .inputs = {"input", "skip", "gain", "offset", "bias"},
                                .infer = SkipRmsNorm::Infer,
                                .norms = 1};
  using OpView::OpView;
};

}  // namespace npuc::op

namespace npuc {

// The operands whose sum the node normalizes. Empty unless the node is a norm with an epsilon.
std::vector<Value*> NormalizedInputs(const Node& node);

}  // namespace npuc
