#include "passes/utils/tables.h"

#include <algorithm>

#include "ir/interface.h"
#include "ir/ops.h"
#include "weights/formats/dequantize.h"
#include "weights/views/bit_fields.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"

namespace npuc {

namespace {

bool AreTokens(const Value* indices) {
  while (indices && As<op::Reshape>(indices->producer())) indices = indices->producer()->input(0);
  const Value* input = InputThroughCasts(indices);
  return input && input->port.role == Port::kTokens;
}

}  // namespace

std::optional<Tensor> TokenTableOf(const Node& node) {
  if (!node.IsAnyOf({"Gather"}) || node.attributes.Int("axis") != 0 || !AreTokens(node.input(1)))
    return std::nullopt;
  std::optional<Tensor> table = node.input(0)->constant();
  // A single column, such as the scales of an int8 table, has nothing to gain.
  const bool is_matrix =
      table && table->dims().size() == 2 && table->dims()[0] > 0 && table->dims()[1] > 1;
  return is_matrix && IsActivationType(table->dtype()) ? table : std::nullopt;
}

Value& RowsOf(const Node& lookup) {
  Value& rows = *lookup.output();
  const auto cast = As<op::Cast>(rows.uses().size() == 1 ? rows.uses()[0].node : nullptr);
  return cast && cast->y()->type.dtype == DType::kFloat32 ? *cast->y() : rows;
}

bool AreTied(const Tensor& table, const Tensor& head, bool may_read) {
  const Tensor rows = Transposed(head);
  if (rows.dims() != table.dims()) return false;
  return StoredRecipeOf(rows) == StoredRecipeOf(table) ||
         (may_read &&
          HaveSameBytes(CastFinite(rows, DType::kFloat32), CastFinite(table, DType::kFloat32)));
}

std::optional<Tensor> DataThroughReshape(const Value* value) {
  if (!value) return std::nullopt;
  const auto reshape = As<op::Reshape>(value->producer());
  if (!reshape) return value->constant();
  const std::optional<Tensor> data = reshape->x()->constant();
  const std::optional<Ints> dims = value->type.static_dims();
  if (!data || !dims || Tensor::ByteSize(data->dtype(), *dims) != data->byte_size())
    return std::nullopt;
  return data->Reshaped(*dims);
}

std::optional<Tensor> DequantizedTable(const Node& lookup) {
  const std::optional<Tensor> stored = DataThroughReshape(lookup.input(0));
  if (!stored || stored->dims().size() != 2 || stored->element_count() == 0) return std::nullopt;
  const Tensor& data = *stored;
  const Attributes& given = lookup.attributes;
  const int64_t bits = given.Int("bits", 4);
  const int64_t block_size = given.Int("block_size", 128);
  const std::optional<Tensor> scales = DataThroughReshape(lookup.input(2));
  std::optional<Tensor> zeros = DataThroughReshape(lookup.input(3));
  const bool is_bytes = data.dtype() == DType::kUint8;
  const auto is_known = [](const Attribute& each) {
    return each.name == "bits" || each.name == "block_size" || each.name == "gather_axis" ||
           each.name == "quantize_axis";
  };
  if (!std::ranges::all_of(given, is_known) || given.Int("gather_axis") != 0 ||
      std::abs(given.Int("quantize_axis", 1)) != 1 || (bits != 4 && bits != 8) || block_size < 2 ||
      block_size % 2 != 0 || !scales || !IsActivationType(scales->dtype()) ||
      (!is_bytes && BitWidth(data.dtype()) != 4) ||
      (lookup.input(3) && (!zeros || zeros->dtype() != data.dtype()))) {
    return std::nullopt;
  }
  const int64_t rows = data.dims()[0];
  const int64_t width = data.dims()[1] * (is_bytes ? 8 / bits : 1);
  const int64_t blocks = width / block_size;
  if (width % block_size != 0 || scales->element_count() != rows * blocks ||
      (zeros && zeros->element_count() != rows * (is_bytes ? CeilDiv(blocks * bits, 8) : blocks))) {
    return std::nullopt;
  }
  if (is_bytes)
    return Transposed(Dequantized({width, rows, block_size, data, *scales, zeros}, bits, {}));
  if (zeros) zeros = Unpacked(*zeros);
  return DequantizedTiles(Unpacked(data), scales->Reshaped({rows, blocks}), zeros, 1, block_size);
}

}  // namespace npuc
