#include "targets/coreml/passes/linear.h"

#include <numeric>

#include "targets/coreml/weights/palettes.h"
#include "weights/views/bit_fields.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"
#include "weights/views/stored_format.h"

namespace npuc::coreml {
namespace {

bool IsCalibrated(const Node& matmul) {
  return As<op::MatMulNBits>(&matmul) && matmul.origin.pass == "quantize";
}

// The columns of `floats` as rows of fp16. A transposition stays outermost, where it can be undone.
Tensor RowsOf(const Tensor& floats, const std::string& format) {
  const Tensor columns = CastFinite(floats, DType::kFloat16);
  return IsTransposed(columns) ? WithStoredFormat(Transposed(columns), format)
                               : Transposed(WithStoredFormat(columns, format));
}

}  // namespace

Value* LinearLowering::ExactBlocks(const Tile& tile) {
  const auto blocks = As<op::MatMulNBits>(tile.matmul);
  if (!keeps_blocks_ || !blocks) return nullptr;
  const Projection w = blocks->projection();
  if (w.bits() == 2 || tile.top % w.block_size() != 0 || tile.k % w.block_size() != 0 ||
      blocks->group_index() || (w.zero_points() && w.zero_points()->type.dtype != DType::kUint8)) {
    context_.Warn(
        "blocks that are partial, reordered, of 2 bits or with float zero points become fp16");
    return nullptr;
  }
  if (w.scales()->type.dtype != DType::kFloat16)
    context_.Remark("the scales of blocks are rounded to fp16");
  const DType dtype = w.bits() == 4 ? DType::kUint4 : DType::kUint8;
  const auto rows = [&](const Value* operand) {
    const Tensor all = *operand->constant();
    return Rows(all.Reshaped({w.n(), all.element_count() / w.n()}), tile.left, tile.n);
  };
  const int64_t first = tile.top / w.block_size();
  const int64_t count = tile.k / w.block_size();
  Tensor zeros = Tensor::Filled(dtype, {tile.n, count}, w.default_zero_points());
  if (w.zero_points()) {
    // MatMulNBits pads each row to a whole byte, and MIL does not.
    const Tensor padded =
        rows(w.zero_points()).Viewed(dtype, {tile.n, w.zero_point_row_bytes() * 8 / w.bits()});
    zeros = Packed(Columns(Unpacked(padded), first, count), dtype);
  }
  const Tensor quants = Columns(rows(w.weights()), tile.top * w.bits() / 8, tile.k * w.bits() / 8);
  return builder_.Add(
      mil::kShiftScale.type,
      {builder_.Constant("quants", quants.Viewed(dtype, {tile.n, tile.k})),
       builder_.Constant("scales",
                         CastFinite(Columns(rows(w.scales()), first, count), DType::kFloat16)),
       builder_.Constant("zero_points", zeros)});
}

// Calibration rounds to 16 evenly spaced values, with a scale for each output channel.
Value* LinearLowering::CalibratedPalette(const Tile& tile) {
  if (!IsCalibrated(*tile.matmul)) return nullptr;
  const QuantizedMatrix blocks = *Int4MatrixOf(*tile.matmul);
  const Tensor indices = Unpacked(
      blocks.quants.Viewed(DType::kUint4, {blocks.n, blocks.blocks() * blocks.block_size}));
  Value* dense = builder_.Add(
      mil::kLutToDense.type,
      {builder_.Constant(
           "indices",
           Packed(Columns(Rows(indices, tile.left, tile.n), tile.top, tile.k), DType::kUint4)),
       builder_.Constant("lut", EvenPalette())});
  const Tensor scales = Columns(Rows(blocks.scales, tile.left, tile.n), 0, 1);
  return builder_.Add(mil::kShiftScale.type,
                      {dense, builder_.Constant("scales", CastFinite(scales, DType::kFloat16))});
}

Value* LinearLowering::WeightsOf(const Tile& tile, const ConstantMatrix& matrix) {
  Value*& weights = weights_[tile];
  if (!weights) weights = CalibratedPalette(tile);
  if (!weights) weights = ExactBlocks(tile);
  if (weights) return weights;
  const Tensor floats = Columns(RowRange(matrix.floats, tile.top, tile.k), tile.left, tile.n);
  return weights = builder_.Constant("weight", RowsOf(floats, matrix.format));
}

StatusOr<std::vector<Value*>> LinearLowering::Lower(const Node& matmul, std::span<Value* const> x,
                                                    const Ints& widths, const Value* bias) {
  const std::optional<ConstantMatrix> matrix = MatrixOf(matmul);
  if (!matrix) return BadInput("it does not multiply by a constant matrix");

  Ints heights;
  for (const Value* piece : x) heights.push_back(piece->type.dim(-1).size());
  const auto total = [](const Ints& sizes) { return std::reduce(sizes.begin(), sizes.end()); };
  if (matrix->floats.dims() != Ints{total(heights), total(widths)})
    return BadInput("the widths of its operand and its result are not those of its matrix");
  if (matrix->is_quantized && !keeps_blocks_ && !IsCalibrated(matmul)) {
    context_.Warn(StrCat("the weights are ", matrix->format,
                         " already, and palettes round them "
                         "again; --palettize none does not"));
  }
  std::vector<Value*> parts;
  int64_t left = 0;
  for (const int64_t width : widths) {
    Value* sum = nullptr;
    int64_t top = 0;
    for (size_t i = 0; i < x.size(); top += heights[i++]) {
      Value* weights = WeightsOf({&matmul, top, heights[i], left, width}, *matrix);
      const Tensor offsets = bias && !sum
                                 ? CastFinite(bias->constant()->Slice(left, width), DType::kFloat16)
                                 : Tensor::Filled(DType::kFloat16, {width}, 0);
      Value* product =
          builder_.Add(mil::kLinear.type, {x[i], weights, builder_.Constant("bias", offsets)});
      // Validation finds the source's matmul by this.
      const Value& original = *matmul.output();
      product->source = original.source.empty() ? std::vector{original.name()} : original.source;
      sum = sum ? builder_.Add("add", {sum, product}) : product;
    }
    parts.push_back(sum);
    left += width;
  }
  return parts;
}

}  // namespace npuc::coreml
