#include "targets/coreml/passes/linear.h"

#include <numeric>

#include "passes/matrices.h"
#include "weights/bit_fields.h"
#include "weights/cast.h"
#include "weights/matrix_views.h"
#include "weights/stored_format.h"

namespace npuc::coreml {
namespace {

constexpr DType kHalf = DType::kFloat16;

// The columns of `matrix` as rows of fp16. A transposition stays outermost, where it can be undone.
Tensor RowsOf(const ConstantMatrix& matrix, int64_t first, int64_t count) {
  const Tensor columns = CastFinite(Columns(matrix.floats, first, count), kHalf);
  return IsTransposed(columns) ? WithStoredFormat(Transposed(columns), matrix.format)
                               : Transposed(WithStoredFormat(columns, matrix.format));
}

}  // namespace

Value* LinearLowering::ExactBlocks(const Node& matmul, int64_t first, int64_t count) {
  const auto blocks = As<op::MatMulNBits>(&matmul);
  if (!keeps_blocks_ || !blocks) return nullptr;
  const Projection w = blocks->projection();
  if (w.bits() == 2 || w.k() % w.block_size() != 0 || blocks->group_index() ||
      (w.zero_points() && w.zero_points()->type.dtype != DType::kUint8)) {
    context_.Warn(
        "blocks that are partial, reordered, of 2 bits or with float zero points become fp16");
    return nullptr;
  }
  if (w.scales()->type.dtype != kHalf) context_.Warn("the scales of blocks are rounded to fp16");
  const DType dtype = w.bits() == 4 ? DType::kUint4 : DType::kUint8;
  const auto rows = [&](const Value* operand) {
    const Tensor all = *operand->constant();
    return Rows(all.Reshaped({w.n(), all.element_count() / w.n()}), first, count);
  };
  Tensor zeros = Tensor::Filled(dtype, {count, w.blocks()}, w.default_zero_points());
  if (w.zero_points()) {
    // MatMulNBits pads each row to a whole byte, and MIL does not.
    const Tensor padded =
        rows(w.zero_points()).Viewed(dtype, {count, w.zero_point_row_bytes() * 8 / w.bits()});
    zeros = Packed(Columns(Unpacked(padded), 0, w.blocks()), dtype);
  }
  return builder_.Add(mil::kShiftScale.type,
                      {builder_.Constant("quants", rows(w.weights()).Viewed(dtype, {count, w.k()})),
                       builder_.Constant("scales", CastFinite(rows(w.scales()), kHalf)),
                       builder_.Constant("zero_points", zeros)});
}

StatusOr<std::vector<Value*>> LinearLowering::Lower(const Node& matmul, Value* x,
                                                    const Ints& widths, const Value* bias) {
  const std::optional<ConstantMatrix> matrix = MatrixOf(matmul);
  if (!matrix) return BadInput("it does not multiply by a constant matrix");
  if (matrix->bias) bias = matrix->bias;
  if (std::reduce(widths.begin(), widths.end()) != matrix->floats.dims()[1])
    return BadInput("the width of its result is not that of its matrix");
  if (matrix->is_quantized && !keeps_blocks_) {
    context_.Warn(StrCat("the weights are ", matrix->format,
                         " already, and palettes round them "
                         "again; --palettize none does not"));
  }
  std::vector<Value*> parts;
  int64_t first = 0;
  for (const int64_t width : widths) {
    Value* weights = ExactBlocks(matmul, first, width);
    if (!weights) weights = builder_.Constant("weight", RowsOf(*matrix, first, width));
    const Tensor offsets = bias ? CastFinite(bias->constant()->Slice(first, width), kHalf)
                                : Tensor::Filled(kHalf, {width}, 0);
    parts.push_back(
        builder_.Add(mil::kLinear.type, {x, weights, builder_.Constant("bias", offsets)}));
    // Validation finds the source's matmul by this.
    parts.back()->source = {matmul.output()->name()};
    first += width;
  }
  return parts;
}

}  // namespace npuc::coreml
