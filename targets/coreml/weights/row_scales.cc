#include "targets/coreml/weights/row_scales.h"

#include <cmath>

#include "weights/quantize/channel_scale.h"
#include "weights/views/band_cache.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"
#include "weights/views/rows.h"

namespace npuc::coreml {
namespace {

// The matrix in fp32, such that reading a few rows at a time is cheap.
Tensor FloatRowsOf(const Tensor& matrix) {
  return CastFinite(IsTransposed(matrix) ? Banded(matrix) : matrix, DType::kFloat32);
}

class RowScales final : public RowRecipe {
 public:
  explicit RowScales(const Tensor& matrix)
      : RowRecipe(sizeof(float)), matrix_(FloatRowsOf(matrix)) {}

  std::string Describe() const override {
    return StrCat("row_scales(", matrix_.recipe().Describe(), ")");
  }

 private:
  Status ReadRows(int64_t first, int64_t count, MutableBytes out) const override {
    // A palette spends no entry on a rare outlier, and cutting that weight can ruin a model.
    constexpr float kLargestCrest = 3;
    constexpr float kLeastNormalHalf = 0x1p-14F;
    const int64_t width = matrix_.dims()[1];
    const int64_t band_rows = std::min(CeilDiv(int64_t{1} << 15, width), count);
    const Scratch band(band_rows * width * sizeof(float));
    for (int64_t i = 0; i < count; ++i) {
      if (i % band_rows == 0) {
        const uint64_t size = std::min(band_rows, count - i) * width * sizeof(float);
        ABSL_RETURN_IF_ERROR(
            matrix_.Read((first + i) * width * sizeof(float), band.bytes().first(size)));
      }
      const std::span row = ElementsIn<float>(band.bytes()).subspan(i % band_rows * width, width);
      const double mean_square = SumOfSquares(row) / static_cast<double>(width);
      ElementsIn<float>(out)[i] =
          std::max({static_cast<float>(std::sqrt(mean_square)),
                    LargestMagnitude(row) / kLargestCrest, kLeastNormalHalf});
    }
    return OkStatus();
  }

  Tensor matrix_;
};

class ScaledRows final : public RowRecipe {
 public:
  ScaledRows(const Tensor& matrix, const Tensor& scales, bool divides)
      : RowRecipe(matrix.dims()[1] * sizeof(float)),
        matrix_(FloatRowsOf(matrix)),
        scales_(CastFinite(scales, DType::kFloat32)),
        divides_(divides) {}

  std::string Describe() const override {
    return StrCat("scale_rows(", matrix_.recipe().Describe(), ")");
  }

 private:
  Status ReadRows(int64_t first, int64_t count, MutableBytes out) const override {
    ABSL_RETURN_IF_ERROR(matrix_.Read(first * row_bytes(), out));
    ABSL_ASSIGN_OR_RETURN(const auto scales, ReadElements<float>(scales_, first, count));
    for (int64_t i = 0; i < count; ++i) {
      const float factor = divides_ ? 1 / scales[i] : scales[i];
      for (float& weight : ElementsIn<float>(out.subspan(i * row_bytes(), row_bytes())))
        weight *= factor;
    }
    return OkStatus();
  }

  Tensor matrix_;
  Tensor scales_;
  bool divides_;
};

Tensor InFp16(Tensor::Dims dims, std::shared_ptr<const Recipe> floats) {
  return CastFinite({DType::kFloat32, std::move(dims), std::move(floats)}, DType::kFloat16);
}

}  // namespace

Tensor RowScalesOf(const Tensor& matrix) {
  return InFp16({matrix.dims()[0], 1}, std::make_shared<RowScales>(matrix));
}

Tensor RowsTimes(const Tensor& matrix, const Tensor& scales) {
  return InFp16(matrix.dims(), std::make_shared<ScaledRows>(matrix, scales, false));
}

Tensor RowsOver(const Tensor& matrix, const Tensor& scales) {
  return InFp16(matrix.dims(), std::make_shared<ScaledRows>(matrix, scales, true));
}

}  // namespace npuc::coreml
