#include "weights/quantize/int8_rows.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "support/half.h"
#include "weights/quantize/band_errors.h"
#include "weights/quantize/channel_scale.h"
#include "weights/views/band_cache.h"
#include "weights/views/bit_fields.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"
#include "weights/views/rows.h"

namespace npuc {
namespace {

constexpr float kLargestValue = 127;

// A scale is never rounded down to fp16, which would put the row's largest element out of range.
float ScaleOf(std::span<const float> row, DType dtype) {
  const float scale =
      std::max(LargestMagnitude(row) / kLargestValue, std::numeric_limits<float>::min());
  if (dtype != DType::kFloat16) return scale;
  const uint16_t bits = FloatToFp16(scale);
  return Fp16ToFloat(Fp16ToFloat(bits) < scale ? bits + 1 : bits);
}

// Rounds a band of rows at a time. The values and the scales are produced together, but written one
// after the other, so the scales are cached longer.
class Int8Rounder {
 public:
  // Each row has `runs` scales.
  Int8Rounder(const Tensor& matrix, int64_t runs, DType scale_dtype)
      : source_(CastFinite(matrix, DType::kFloat32)),
        run_(width() / runs),
        // Each line of a transposed matrix takes a read of its own, so its bands are wide.
        band_size_(width() * CeilDiv(IsTransposed(source_) ? 1 << 20 : 1 << 16, width())),
        scale_dtype_(scale_dtype),
        errors_(CeilDiv(matrix.element_count(), band_size_)) {}

  const Tensor& source() const { return source_; }

  Status Read(bool wants_scales, uint64_t offset, MutableBytes out) {
    const auto make = [&](int64_t index) { return MakeBand(index, wants_scales); };
    return wants_scales
               ? ScaleCache().Read(owner_, band_size_ / run_ * sizeof(float), offset, out, make)
               : ValueCache().Read(owner_, band_size_, offset, out, make);
  }

  std::optional<double> RelativeError() { return errors_.Relative(); }

 private:
  static BandCache& ValueCache() {
    static BandCache cache(BandCache::ForEachCore(kMiB, 16 * kMiB));
    return cache;
  }
  static BandCache& ScaleCache() {
    static BandCache cache(8 * kMiB);
    return cache;
  }

  int64_t width() const { return std::max<int64_t>(source_.dims()[1], 1); }

  StatusOr<BandCache::Band> MakeBand(int64_t index, bool wants_scales) {
    const int64_t size = std::min(band_size_, source_.element_count() - index * band_size_);
    const Scratch floats(size * sizeof(float));
    ABSL_RETURN_IF_ERROR(source_.Read(index * band_size_ * sizeof(float), floats.bytes()));
    auto values = std::make_shared<std::vector<uint8_t>>(size);
    auto scales = std::make_shared<std::vector<uint8_t>>(size / run_ * sizeof(float));
    ChannelError error{};
    for (int64_t start = 0; start < size; start += run_) {
      const std::span run = ElementsIn<float>(floats.bytes()).subspan(start, run_);
      const float scale = ElementsIn<float>(*scales)[start / run_] = ScaleOf(run, scale_dtype_);
      error += RoundChannelToInt8(run, scale, &ElementsIn<int8_t>(*values)[start]);
    }
    errors_.Note(index, error);
    if (wants_scales) return scales;
    ScaleCache().Keep(owner_, index, scales);
    return values;
  }

  Tensor source_;
  int64_t run_;
  int64_t band_size_;
  DType scale_dtype_;
  BandErrors errors_;
  BandCache::Owner owner_ = BandCache::NewOwner();
};

class Int8Part final : public Recipe {
 public:
  Int8Part(std::shared_ptr<Int8Rounder> rounder, bool is_scales)
      : rounder_(std::move(rounder)), is_scales_(is_scales) {}

  Status Read(uint64_t offset, MutableBytes out) const override {
    return rounder_->Read(is_scales_, offset, out);
  }
  std::string Describe() const override {
    return StrCat(is_scales_ ? "int8_scales(" : "int8(", rounder_->source().recipe().Describe(),
                  ")");
  }

 private:
  std::shared_ptr<Int8Rounder> rounder_;
  bool is_scales_;
};

std::pair<Int8Rows, QuantizationError> RoundRows(const Tensor& matrix, int64_t runs,
                                                 DType scale_dtype) {
  const auto rounder = std::make_shared<Int8Rounder>(matrix, runs, scale_dtype);
  const Tensor values(DType::kInt8, matrix.dims(), std::make_shared<Int8Part>(rounder, false));
  const Tensor scales(DType::kFloat32, {matrix.dims()[0], runs},
                      std::make_shared<Int8Part>(rounder, true));
  return {{values, CastFinite(scales, scale_dtype)},
          [rounder] { return rounder->RelativeError(); }};
}

}  // namespace

Int8Rows RoundRowsToInt8(const Tensor& matrix, DType scale_dtype) {
  return RoundRows(matrix, 1, scale_dtype).first;
}

Quantization QuantizeToInt8(const Tensor& matrix, DType scale_dtype, int64_t own_scales) {
  const int64_t k = matrix.dims()[0];
  const int64_t n = matrix.dims()[1];
  const int64_t block_size = own_scales > 0 ? std::gcd(k, own_scales) : Int8BlockSize(k);
  const int64_t blocks = k / block_size;
  const auto [rows, error] =
      RoundRows(Transposed(matrix), own_scales > 0 ? blocks : 1, DType::kFloat16);
  const auto& [values, scales] = rows;
  return {{.k = k,
           .n = n,
           .block_size = block_size,
           .quants = WithSignsFlipped(values, 8).Viewed(DType::kUint8, {n, blocks, block_size}),
           .scales = CastFinite(
               own_scales > 0 ? scales : PickColumns(scales, std::vector<int32_t>(blocks)),
               scale_dtype)},
          error};
}

}  // namespace npuc
