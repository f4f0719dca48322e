#include "targets/openvino/passes/weights.h"

#include "ir/ops.h"
#include "passes/utils/edits.h"
#include "passes/utils/matrices.h"
#include "passes/utils/tables.h"
#include "weights/views/bit_fields.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"
#include "weights/views/rows.h"

namespace npuc::openvino {
namespace {

template <typename... Pieces>
Status NeedsRequantizing(const Pieces&... form) {
  return BadInput("Intel's NPU compiler does not take ", form...,
                  "; --requantize rounds such weights to symmetric int4");
}

// Whether each zero point is the one that holds where none is given, as in symmetric GPTQ.
StatusOr<bool> HasMiddleZeroPoints(const Projection& w) {
  constexpr int64_t kBandRows = 4096;
  const Tensor zeros = *w.zero_points()->constant();
  if (zeros.dtype() != DType::kUint8) return false;
  if (zeros.recipe().fill() == w.default_zero_points()) return true;
  const int64_t width = w.zero_point_row_bytes();
  const bool has_spare_nibble = w.blocks() * w.bits() % 8 != 0;
  for (int64_t top = 0; top < w.n(); top += kBandRows) {
    ABSL_ASSIGN_OR_RETURN(
        const std::vector<uint8_t> band,
        ReadElements<uint8_t>(zeros, top * width, std::min(kBandRows, w.n() - top) * width));
    for (int64_t i = 0; i < std::ssize(band); ++i) {
      const int used = has_spare_nibble && i % width == width - 1 ? 0x0F : 0xFF;
      if (((band[i] ^ w.default_zero_points()) & used) != 0) return false;
    }
  }
  return true;
}

// The constant matrix that a Gather takes rows from. `node` may be null.
std::optional<Tensor> Gathered(const Node* node) {
  if (!node || !node->IsAnyOf({"Gather"}) || node->attributes.Int("axis") != 0) return std::nullopt;
  const std::optional<Tensor> table = node->input(0)->constant();
  return table && table->dims().size() == 2 && table->element_count() > 0 ? table : std::nullopt;
}

}  // namespace

const Tensor& WeightLowering::Once(const Tensor& source, const Tensor& made) {
  return made_.try_emplace(&source.recipe(), source, made).first->second.second;
}

Tensor WeightLowering::InFp16(const Tensor& floats) {
  return Once(floats, CastFinite(floats, DType::kFloat16)).Reshaped(floats.dims());
}

WeightForm WeightLowering::Floats(Value& original, const Tensor& rows, Ops& ops) {
  return {ops.ConstantFor(original, InFp16(rows))};
}

Value* WeightLowering::Scales(Value& original, const Tensor& scales, Ints dims, Ops& ops) {
  return ops.ConstantFor(original, InFp16(scales).Reshaped(std::move(dims)));
}

WeightForm WeightLowering::Unsigned(Value& original, const Tensor& quants, int bits, Ints dims,
                                    Value* scales, Ops& ops) {
  const Tensor& flipped = Once(quants, WithSignsFlipped(quants, bits));
  const DType dtype = bits == 4 ? DType::kInt4 : DType::kInt8;
  return {ops.ConstantFor(original, flipped.Viewed(dtype, std::move(dims))), scales};
}

StatusOr<WeightForm> WeightLowering::Blocks(const Node& matmul, Ops& ops) {
  const Projection w = op::MatMulNBits(matmul).projection();
  if (w.k() % w.block_size() != 0) {
    context_.Warn("a quantized matrix whose K fills no whole groups is stored as fp16");
    return WeightForm{ops.Constant("floats", InFp16(Transposed(npuc::MatrixOf(matmul)->floats)))};
  }
  if (op::MatMulNBits(matmul).group_index()) return NeedsRequantizing("rows in an order of g_idx");
  if (w.bits() != 4 && w.bits() != 8) return NeedsRequantizing(w.bits(), "-bit weights");
  if (w.zero_points()) {
    ABSL_ASSIGN_OR_RETURN(const bool is_symmetric, HasMiddleZeroPoints(w));
    if (!is_symmetric) return NeedsRequantizing("weights with zero points");
  }
  const Tensor quants = *w.weights()->constant();
  const Tensor scales = w.scales()->constant()->Reshaped({w.n(), w.blocks()});
  const auto bits = static_cast<int>(w.bits());
  if ((HasInt8Channels(matmul) && !context_.contract().has_int8_blocks()) ||
      (matmul.origin.pass == "quantize" && context_.contract().is_channel_wise)) {
    return Unsigned(*w.weights(), quants, bits, {w.n(), w.k()},
                    Scales(*w.scales(), PickColumns(scales, {0}), {w.n(), 1}, ops), ops);
  }
  return Unsigned(*w.weights(), quants, bits, {w.n(), w.blocks(), w.block_size()},
                  Scales(*w.scales(), scales, {w.n(), w.blocks(), 1}, ops), ops);
}

// MatMul(x, [Transpose](DequantizeLinear(int8)))
StatusOr<WeightForm> WeightLowering::Dequantized(const Node& matmul, Ops& ops) {
  const auto transpose = As<op::Transpose>(matmul.input(1)->producer());
  const op::Dequantize dq(*(transpose ? transpose->x() : matmul.input(1))->producer());
  const bool has_channels_as_rows = transpose && transpose->transposes_matrix();
  const Tensor values = *dq.x()->constant();
  const Tensor rows = has_channels_as_rows ? values : Transposed(values);
  const Tensor given = *dq.input(1)->constant();
  if (values.dtype() != DType::kInt8 || (dq.input(2) && !dq.input(2)->constant()->IsFilledWith(0)))
    return NeedsRequantizing("weights with zero points");
  const bool is_one_scale = given.element_count() == 1;
  if (dq.block_size() > 0 || (!is_one_scale && dq.axis() != (has_channels_as_rows ? 0 : 1)))
    return NeedsRequantizing("a DequantizeLinear whose scales are not those of output channels");
  const int64_t n = rows.dims()[0];
  const Tensor scales =
      is_one_scale ? PickRows(given.Reshaped({1, 1}), std::vector<int32_t>(n)) : given;
  return WeightForm{ops.Constant("quants", rows),
                    ops.Constant("scales", InFp16(scales).Reshaped({n, 1}))};
}

StatusOr<WeightForm> WeightLowering::MatrixOf(const Node& matmul, Ops& ops) {
  if (As<op::MatMulNBits>(&matmul)) return Blocks(matmul, ops);
  const std::optional<Tensor> floats = matmul.input(1)->constant();
  if (!floats) return Dequantized(matmul, ops);
  return Floats(*matmul.input(1), Transposed(*floats), ops);
}

std::optional<WeightLowering::Lookup> WeightLowering::LookupOf(const Node& node, Ops& ops) {
  if (const auto table = Gathered(&node); table && IsActivationType(table->dtype())) {
    // The scales of an int8 table go with their Mul.
    if (table->dims()[1] == 1) return std::nullopt;
    return Lookup{Floats(*node.input(0), *table, ops), node.input(1)};
  }
  if (const Node* cast = As<op::Mul>(&node) ? ProducerOf(node.input(0), {"Cast"}) : nullptr) {
    const Node* lookup = cast->input(0)->producer();
    const Node* scaling = node.input(1)->producer();
    const std::optional<Tensor> values = Gathered(lookup);
    const std::optional<Tensor> scales = Gathered(scaling);
    if (!values || !scales || values->dtype() != DType::kInt8 ||
        lookup->input(1) != scaling->input(1) || scales->dims() != Ints{values->dims()[0], 1}) {
      return std::nullopt;
    }
    return Lookup{{lookup->input(0), Scales(*scaling->input(0), *scales, scales->dims(), ops)},
                  lookup->input(1)};
  }
  const auto floats = As<op::GatherBlockQuantized>(&node) ? DequantizedTable(node) : std::nullopt;
  if (!floats) return std::nullopt;
  const Tensor quants = *DataThroughReshape(node.input(0));
  // The table shares the values of a head that has one scale for each channel.
  if (node.origin.pass == "quantize_embedding" && node.attributes.Int("bits") == 8) {
    const Tensor scales = PickColumns(*node.input(2)->constant(), {0});
    return Lookup{Unsigned(*ops.Constant("table", quants), quants, 8, floats->dims(),
                           ops.Constant("scales", InFp16(scales)), ops),
                  node.input(1)};
  }
  if (node.input(3) || quants.dtype() != DType::kUint8 || node.attributes.Int("bits", 4) != 4) {
    context_.Warn(
        "the quantized embedding table is in no form of the NPU's, and is stored as fp16");
    return Lookup{{ops.Constant("table", InFp16(*floats))}, node.input(1)};
  }
  const int64_t rows = floats->dims()[0];
  const int64_t group = node.attributes.Int("block_size", 128);
  const int64_t groups = floats->dims()[1] / group;
  const Tensor scales = InFp16(*DataThroughReshape(node.input(2))).Reshaped({rows, groups, 1});
  return Lookup{Unsigned(*ops.Constant("table", quants), quants, 4, {rows, groups, group},
                         ops.Constant("scales", scales), ops),
                node.input(1)};
}

}  // namespace npuc::openvino
