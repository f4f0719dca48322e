#include "targets/coreml/passes/embedding.h"

#include <algorithm>

#include "ir/analysis/dense.h"
#include "ir/ops.h"
#include "targets/coreml/weights/bit_fields.h"
#include "weights/cast.h"
#include "weights/dequantize.h"
#include "weights/matrix_views.h"

namespace npuc::coreml {
namespace {

// A table that shares the head's weights reads them through a Reshape.
std::optional<Tensor> DataOf(const Value* value) {
  if (!value) return std::nullopt;
  const auto reshape = As<op::Reshape>(value->producer());
  if (!reshape) return value->constant();
  const std::optional<Tensor> data = reshape->x()->constant();
  const std::optional<Ints> dims = value->type.static_dims();
  if (!data || !dims || Tensor::ByteSize(data->dtype(), *dims) != data->byte_size())
    return std::nullopt;
  return data->Reshaped(*dims);
}

// Dequantizes a table that has 4-bit elements, or whose bytes are laid out as in MatMulNBits.
std::optional<Tensor> DequantizedTable(const Node& lookup, const Tensor& data) {
  const Attributes& given = lookup.attributes;
  const int64_t bits = given.Int("bits", 4);
  const int64_t block_size = given.Int("block_size", 128);
  const std::optional<Tensor> scales = DataOf(lookup.input(2));
  std::optional<Tensor> zeros = DataOf(lookup.input(3));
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

const Value* InputBehindReshapes(const Value* value) {
  while (value && As<op::Reshape>(value->producer())) value = value->producer()->input(0);
  return InputBehindCasts(value);
}

}  // namespace

StatusOr<Embedding> FindEmbedding(const Graph& graph) {
  for (const Node* node : graph.nodes()) {
    const bool is_quantized = node->Is({kMicrosoft, "GatherBlockQuantized"});
    if (!is_quantized && !node->IsAnyOf({"Gather"})) continue;
    const Value* tokens = InputBehindReshapes(node->input(1));
    std::optional<Tensor> table = DataOf(node->input(0));
    if (!tokens || !table || table->dims().size() != 2 || table->element_count() == 0) continue;
    if (is_quantized) table = DequantizedTable(*node, *table);
    if (!table || !IsActivationType(table->dtype()) || node->attributes.Int("axis") != 0)
      return BadInput(Describe(*node), ": its table is stored in a way that npuc does not know");
    return Embedding{node->output(), tokens, CastFinite(*table, DType::kFloat16)};
  }
  for (Value* input : graph.inputs()) {
    if (input->type.rank() == 3 && IsActivationType(input->type.dtype)) return Embedding{input};
  }
  return BadInput("it neither looks tokens up in a constant table, nor takes their embeddings");
}

}  // namespace npuc::coreml
