#include "validate/check_rounding.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "support/parallel.h"
#include "weights/cast.h"
#include "weights/matrix_views.h"
#include "weights/rows.h"

namespace npuc {
namespace {

// The smallest scale that fp16 holds, and so the finest step that a block can have.
constexpr float kLeastStep = 0x1p-24F;
constexpr int64_t kBandColumns = 512;

// One column of a stored matrix, and the weights that it should stand for.
struct Column {
  std::span<const uint8_t> quants;
  std::span<const uint8_t> zero_points;
  std::span<const float> scales;
  int64_t block_size;
  std::span<const float> expected;
};

int NibbleAt(std::span<const uint8_t> pairs, int64_t index) {
  return pairs[index / 2] >> index % 2 * 4 & 15;
}

// Rows [first, end) lie in a single stored block. `range` is the range of the quantizer's whole
// block.
Status CheckBlock(const Column& column, int64_t first, int64_t end, float range, bool is_rescaled) {
  const float scale = column.scales[first / column.block_size];
  const int zero_point = NibbleAt(column.zero_points, first / column.block_size);
  const float step = std::abs(scale);
  if (!(step <= range / 4 + 2 * kLeastStep)) {
    return CheckFailed(absl::StrFormat("row %d has the scale %g, but its block spans only %g",
                                       first, scale, range));
  }
  // A scale that is rounded to fp16 and then to bf16 moves each value by this share of its size.
  const float relative_slack = is_rescaled ? 0x1.8p-8F : 0;
  const float nearest = 0.501F * step + (is_rescaled ? 16 * kLeastStep : 0);
  for (int64_t row = first; row < end; ++row) {
    const int quant = NibbleAt(column.quants, row);
    const float value = static_cast<float>(quant - zero_point) * scale;
    const float error = column.expected[row] - value;
    if (std::abs(error) <= nearest + relative_slack * std::abs(value)) continue;
    const bool is_cut_off = quant == (std::signbit(error) == std::signbit(scale) ? 15 : 0);
    if (is_cut_off && std::abs(error) <= range / 2 + 8 * kLeastStep) continue;
    return CheckFailed(absl::StrFormat("row %d is %g, but the source's %g is %.2f steps away", row,
                                       value, column.expected[row], std::abs(error) / step));
  }
  return OkStatus();
}

Status CheckColumn(const Column& column, RoundingRule rule) {
  const int64_t k = std::ssize(column.expected);
  for (int64_t top = 0; top < k; top += rule.block_size) {
    const int64_t bottom = std::min(top + rule.block_size, k);
    // The 16 values always include 0.
    float low = 0;
    float high = 0;
    for (const float weight : column.expected.subspan(top, bottom - top)) {
      low = std::min(low, weight);
      high = std::max(high, weight);
    }
    for (int64_t first = top; first < bottom; first += column.block_size) {
      const int64_t end = std::min(first + column.block_size, bottom);
      ABSL_RETURN_IF_ERROR(CheckBlock(column, first, end, high - low, rule.is_rescaled));
    }
  }
  return OkStatus();
}

}  // namespace

Status CheckRounding(const QuantizedMatrix& stored, const Tensor& source,
                     std::span<const float> factors, RoundingRule rule, int threads) {
  const int64_t k = stored.k;
  const int64_t blocks = stored.blocks();
  const int64_t width = blocks * stored.block_size / 2;
  const int64_t zero_width = CeilDiv(blocks, 2);
  const Tensor columns = CastFinite(Transposed(source), DType::kFloat32);
  const Tensor all_scales = CastFinite(stored.scales, DType::kFloat32);
  const Tensor all_zeros =
      stored.zero_points.value_or(Tensor::Filled(DType::kUint8, {stored.n, zero_width}, 0x88));
  if (rule.block_size % stored.block_size != 0) rule.block_size = stored.block_size;

  return ParallelFor(CeilDiv(stored.n, kBandColumns), threads, [&](size_t band) -> Status {
    const auto left = static_cast<int64_t>(band) * kBandColumns;
    const int64_t count = std::min(kBandColumns, stored.n - left);
    ABSL_ASSIGN_OR_RETURN(auto weights, ReadElements<float>(columns, left * k, count * k));
    ABSL_ASSIGN_OR_RETURN(const auto quants,
                          ReadElements<uint8_t>(stored.quants, left * width, count * width));
    ABSL_ASSIGN_OR_RETURN(const auto scales,
                          ReadElements<float>(all_scales, left * blocks, count * blocks));
    ABSL_ASSIGN_OR_RETURN(const auto zeros,
                          ReadElements<uint8_t>(all_zeros, left * zero_width, count * zero_width));
    for (int64_t i = 0; i < count; ++i) {
      const std::span<float> expected = std::span(weights).subspan(i * k, k);
      for (float& weight : expected) weight *= factors[left + i];
      const Column column{std::span(quants).subspan(i * width),
                          std::span(zeros).subspan(i * zero_width),
                          std::span(scales).subspan(i * blocks), stored.block_size, expected};
      const Status status = CheckColumn(column, rule);
      if (!status.ok()) return CheckFailed("in column ", left + i, ", ", status.message());
    }
    return OkStatus();
  });
}

}  // namespace npuc
