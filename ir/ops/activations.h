// ONNX Runtime's own activation functions.
#pragma once

#include "ir/ops/checks.h"

namespace npuc::op {

struct FastGelu : OpView {
  static constexpr OpInfo kInfo{
      .name = {kMicrosoft, "FastGelu"}, .inputs = {"input", "bias"}, .infer = LikeInput};
  using OpView::OpView;
};

struct BiasGelu : OpView {
  static constexpr OpInfo kInfo{
      .name = {kMicrosoft, "BiasGelu"}, .inputs = {"input", "bias"}, .infer = LikeInput};
  using OpView::OpView;
};

struct QuickGelu : OpView {
  static constexpr OpInfo kInfo{.name = {kMicrosoft, "QuickGelu"},
                                .inputs = {"input"},
                                .attributes = {"alpha"},
                                .infer = LikeInput};
  using OpView::OpView;
  float alpha() const { return attributes().Float("alpha", 1.702F); }
};

// QuantizeLinear and DequantizeLinear, for the opsets in which the standard ones lack 16 bits.
struct ContribQuantize : OpView {
  static ResultTypes Infer(const Node& node);
  static constexpr OpInfo kInfo{.name = {kMicrosoft, "QuantizeLinear"},
                                .inputs = {"input", "scale", "zero point"},
                                .infer = Infer};
  using OpView::OpView;
};

struct ContribDequantize : OpView {
  static ResultTypes Infer(const Node& node);
  static constexpr OpInfo kInfo{.name = {kMicrosoft, "DequantizeLinear"},
                                .inputs = {"input", "scale", "zero point"},
                                .infer = Infer};
  using OpView::OpView;
};

struct ContribGelu : OpView {
  static constexpr OpInfo kInfo{
      .name = {kMicrosoft, "Gelu"}, .inputs = {"input"}, .infer = LikeInput};
  using OpView::OpView;
};

}  // namespace npuc::op
