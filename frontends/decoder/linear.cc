#include "frontends/decoder/linear.h"

#include <algorithm>
#include <utility>

#include "weights/formats/dequantize.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"

namespace npuc {
namespace {

// Applies `change`, which gives `count` rows, to each tensor that has an entry for each row.
Linear WithRows(Linear linear, std::string_view suffix, int64_t count,
                absl::FunctionRef<Tensor(const Tensor&)> change) {
  if (!suffix.empty()) absl::StrAppend(&linear.name, ".", suffix);
  if (linear.floats) linear.floats = change(*linear.floats);
  if (linear.bias) linear.bias = change(*linear.bias);
  if (std::optional<QuantizedMatrix>& blocks = linear.blocks) {
    blocks->n = count;
    blocks->quants = change(blocks->quants);
    blocks->scales = change(blocks->scales);
    if (blocks->zero_points) blocks->zero_points = change(*blocks->zero_points);
  }
  return linear;
}

Tensor::Dims WithHeight(Tensor::Dims dims, int64_t height) {
  dims[0] = height;
  return dims;
}

int64_t RowLength(const Tensor& tensor) { return tensor.element_count() / tensor.dims()[0]; }

// One tensor of each part, one below the other.
Tensor Stack(std::span<const Linear> parts, absl::FunctionRef<Tensor(const Linear&)> tensor_of) {
  std::vector<Tensor> tensors;
  int64_t height = 0;
  for (const Linear& part : parts) height += tensors.emplace_back(tensor_of(part)).dims()[0];
  Tensor::Dims dims = WithHeight(tensors[0].dims(), height);
  return Tensor::Concat(std::move(dims), std::move(tensors));
}

}  // namespace

Linear Linear::Part(std::string_view suffix, int64_t first, int64_t count) const {
  return WithRows(*this, suffix, count, [&](const Tensor& tensor) {
    if (IsTransposed(tensor)) return Transposed(Columns(Transposed(tensor), first, count));
    return tensor.Slice(first * RowLength(tensor), count * RowLength(tensor))
        .Reshaped(WithHeight(tensor.dims(), count));
  });
}

Linear Linear::Picked(std::string_view suffix, const std::vector<int32_t>& sources) const {
  return WithRows(*this, suffix, std::ssize(sources), [&](const Tensor& tensor) {
    return PickRows(tensor.Reshaped({tensor.dims()[0], RowLength(tensor)}), sources)
        .Reshaped(WithHeight(tensor.dims(), std::ssize(sources)));
  });
}

Linear Linear::ScaledRuns(const Tensor& factors) const {
  const int64_t runs = factors.element_count();
  Linear scaled = *this;
  Tensor& rows = blocks ? scaled.blocks->scales : *scaled.floats;
  rows = DequantizedTiles(CastFinite(rows, DType::kFloat32), factors.Reshaped({runs, 1}),
                          std::nullopt, rows.dims()[0] / runs, rows.dims()[1]);
  return scaled;
}

Linear Linear::AsFloats() const {
  if (!blocks) return *this;
  return {name,
          Transposed(Dequantized(*blocks, 4, std::nullopt)),
          format.empty() ? "4-bit" : format,
          {},
          input_order,
          bias};
}

Linear Linear::Stacked(std::string name, std::span<const Linear> parts) {
  const Linear& first = parts[0];
  const auto is_alike = [&](const Linear& part) {
    return part.blocks && part.blocks->block_size == first.blocks->block_size &&
           part.blocks->zero_points.has_value() == first.blocks->zero_points.has_value();
  };
  const auto wide = [](const Tensor& floats) { return CastFinite(floats, DType::kFloat32); };
  Linear whole{std::move(name)};
  if (std::ranges::any_of(parts, [](const Linear& part) { return part.bias.has_value(); })) {
    whole.bias = Stack(parts, [&](const Linear& part) {
      return part.bias ? wide(*part.bias)
                       : Tensor::Filled(DType::kFloat32, {part.AsFloats().floats->dims()[0]}, 0);
    });
  }
  if (!std::ranges::all_of(parts, is_alike)) {
    const Linear floats = first.AsFloats();
    whole.format = floats.format.empty() ? Name(floats.floats->dtype()) : floats.format;
    whole.floats = Stack(parts, [&](const Linear& part) { return wide(*part.AsFloats().floats); });
    return whole;
  }
  QuantizedMatrix& blocks = whole.blocks.emplace(*first.blocks);
  blocks.quants = Stack(parts, [](const Linear& part) { return part.blocks->quants; });
  blocks.scales = Stack(parts, [&](const Linear& part) { return wide(part.blocks->scales); });
  if (blocks.zero_points)
    blocks.zero_points = Stack(parts, [](const Linear& part) { return *part.blocks->zero_points; });
  blocks.n = blocks.quants.dims()[0];
  return whole;
}

std::vector<int32_t> HalvesFirst(int64_t rows, int64_t head_size, int64_t pairs) {
  std::vector<int32_t> sources;
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t index = row % head_size;
    const int64_t source = index < 2 * pairs ? index % pairs * 2 + index / pairs : index;
    sources.push_back(static_cast<int32_t>(row - index + source));
  }
  return sources;
}

}  // namespace npuc
