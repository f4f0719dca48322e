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

struct ContribGelu : OpView {
  static constexpr OpInfo kInfo{
      .name = {kMicrosoft, "Gelu"}, .inputs = {"input"}, .infer = LikeInput};
  using OpView::OpView;
};

}  // namespace npuc::op
