#include "validate/check_rounding.h"

#include <absl/strings/str_format.h>

#include <cmath>

#include "support/parallel.h"
#include "validate/rounding_kernel.h"
#include "weights/cast.h"
#include "weights/matrix_views.h"
#include "weights/rows.h"

namespace npuc {
namespace {

// Bands of a source that is stored column by column stay in the cache. Others must be wide, since
// each of their rows takes a read of its own.
constexpr int64_t kNarrowBand = 64;
constexpr int64_t kWideBand = 512;

Status Explain(const RoundedColumn& column, const RoundingFault& fault) {
  const float scale = column.scales[fault.row / column.block_size];
  if (fault.is_too_coarse) {
    return CheckFailed(absl::StrFormat("row %d has the scale %g, but its block spans only %g",
                                       fault.row, scale, fault.range));
  }
  const auto nibble = [](const uint8_t* pairs, int64_t i) {
    return pairs[i / 2] >> i % 2 * 4 & 15;
  };
  const int steps =
      nibble(column.quants, fault.row) - nibble(column.zero_points, fault.row / column.block_size);
  const float value = static_cast<float>(steps) * scale;
  const float expected = column.source[fault.row] * column.factor;
  return CheckFailed(absl::StrFormat("row %d is %g, but the source's %g is %.2f steps away",
                                     fault.row, value, expected,
                                     std::abs((expected - value) / scale)));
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
  if (stored.block_size % kRoundingLanes != 0)
    return CheckFailed("it has blocks of ", stored.block_size, ", which no quantizer writes");

  const int64_t band_columns = IsTransposed(source) ? kNarrowBand : kWideBand;
  return ParallelFor(CeilDiv(stored.n, band_columns), threads, [&](size_t band) -> Status {
    const auto left = static_cast<int64_t>(band) * band_columns;
    const int64_t count = std::min(band_columns, stored.n - left);
    const Scratch weights(count * k * sizeof(float));
    ABSL_RETURN_IF_ERROR(columns.Read(left * k * sizeof(float), weights.bytes()));
    ABSL_ASSIGN_OR_RETURN(const auto quants,
                          ReadElements<uint8_t>(stored.quants, left * width, count * width));
    ABSL_ASSIGN_OR_RETURN(const auto scales,
                          ReadElements<float>(all_scales, left * blocks, count * blocks));
    ABSL_ASSIGN_OR_RETURN(const auto zeros,
                          ReadElements<uint8_t>(all_zeros, left * zero_width, count * zero_width));
    for (int64_t i = 0; i < count; ++i) {
      const RoundedColumn column{.quants = &quants[i * width],
                                 .zero_points = &zeros[i * zero_width],
                                 .scales = &scales[i * blocks],
                                 .block_size = stored.block_size,
                                 .source = ElementsIn<float>(weights.bytes()).subspan(i * k, k),
                                 .factor = factors[left + i]};
      if (const std::optional<RoundingFault> fault = FindRoundingFault(column, rule))
        return CheckFailed("in column ", left + i, ", ", Explain(column, *fault).message());
    }
    return OkStatus();
  });
}

}  // namespace npuc
