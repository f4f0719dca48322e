// Operators of the ONNX standard, whose checks and types come from ONNX's own schemas.
#pragma once

#include "ir/op_info.h"

namespace npuc::op {

struct Add : OpView {
  static constexpr OpInfo kInfo{.name = {"", "Add"}, .inputs = {"A", "B"}, .commutes = true};
  using OpView::OpView;
};

struct Mul : OpView {
  static constexpr OpInfo kInfo{.name = {"", "Mul"}, .inputs = {"A", "B"}, .commutes = true};
  using OpView::OpView;
};

struct Sigmoid : OpView {
  static constexpr OpInfo kInfo{.name = {"", "Sigmoid"}, .inputs = {"input"}};
  using OpView::OpView;
};

struct Gelu : OpView {
  static constexpr OpInfo kInfo{
      .name = {"", "Gelu"}, .inputs = {"input"}, .attributes = {"approximate"}};
  using OpView::OpView;
  bool is_tanh() const { return attributes().String("approximate") == "tanh"; }
};

struct Cast : OpView {
  static constexpr OpInfo kInfo{.name = {"", "Cast"},
                                .inputs = {"input"},
                                .attributes = {"to", "saturate", "round_mode"},
                                .is_cast = true};
  using OpView::OpView;
};

struct MatMul : OpView {
  static int64_t CountWeights(const Node& node);
  static constexpr OpInfo kInfo{
      .name = {"", "MatMul"}, .inputs = {"A", "B"}, .count_weights = CountWeights};
  using OpView::OpView;
  Value* weights() const { return input(1); }
};

struct Gemm : OpView {
  static constexpr OpInfo kInfo{
      .name = {"", "Gemm"}, .inputs = {"A", "B", "C"}, .count_weights = MatMul::CountWeights};
  using OpView::OpView;
};

struct Transpose : OpView {
  static constexpr OpInfo kInfo{
      .name = {"", "Transpose"}, .inputs = {"data"}, .attributes = {"perm"}};
  using OpView::OpView;
  // For each axis of the result, the input axis that it comes from. Empty if the attribute is not a
  // permutation of `rank` axes.
  Ints permutation(int rank) const;
  bool transposes_matrix() const { return permutation(2) == Ints{1, 0}; }
};

struct Dequantize : OpView {
  static constexpr OpInfo kInfo{.name = {"", "DequantizeLinear"},
                                .inputs = {"weights", "scales", "zero points"},
                                .attributes = {"axis", "block_size"}};
  using OpView::input;
  using OpView::OpView;
  int64_t block_size() const { return attributes().Int("block_size"); }
  // The quantization axis, 0 or 1, when the input is a matrix.
  int axis() const { return attributes().Int("axis", 1) % 2 == 0 ? 0 : 1; }
};

struct Concat : OpView {
  static constexpr OpInfo kInfo{.name = {"", "Concat"}, .attributes = {"axis"}};
  using OpView::OpView;
};

struct Reshape : OpView {
  static constexpr OpInfo kInfo{
      .name = {"", "Reshape"}, .inputs = {"data", "shape"}, .attributes = {"allowzero"}};
  using OpView::OpView;
  Value* shape() const { return input(1); }
  // Nothing unless the shape is constant, with 0 meaning "as in the input".
  std::optional<Ints> target() const;
};

}  // namespace npuc::op
