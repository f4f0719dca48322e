#include "weights/int8_rows.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/half.h"
#include "weights/cast.h"
#include "weights/rows.h"

namespace npuc {
namespace {

constexpr float kLargestValue = 127;

// A scale is never rounded down to fp16, which would put the row's largest element out of range.
float ScaleOf(std::span<const float> row, DType dtype) {
  float largest = 0;
  for (const float element : row) largest = std::max(largest, std::abs(element));
  const float scale = std::max(largest / kLargestValue, std::numeric_limits<float>::min());
  if (dtype != DType::kFloat16) return scale;
  const uint16_t bits = FloatToFp16(scale);
  return Fp16ToFloat(Fp16ToFloat(bits) < scale ? bits + 1 : bits);
}

// The values or the scales. Each part reads the matrix for itself, so nothing is kept in memory.
class Int8Part final : public RowRecipe {
 public:
  enum class Kind : uint8_t { kValues, kScales };

  Int8Part(Kind kind, const Tensor& matrix, DType scale_dtype)
      : RowRecipe(kind == Kind::kValues ? matrix.dims()[1] : sizeof(float)),
        kind_(kind),
        source_(CastFinite(matrix, DType::kFloat32)),
        scale_dtype_(scale_dtype) {}

  std::string Describe() const override {
    return StrCat(kind_ == Kind::kValues ? "int8(" : "int8_scales(", source_.recipe().Describe(),
                  ")");
  }

 private:
  Status ReadRows(int64_t first, int64_t count, MutableBytes out) const override {
    constexpr int64_t kBandRows = 256;
    const int64_t width = source_.dims()[1];
    for (int64_t top = 0; top < count; top += kBandRows) {
      const int64_t rows = std::min(kBandRows, count - top);
      ABSL_ASSIGN_OR_RETURN(const std::vector<float> band,
                            ReadElements<float>(source_, (first + top) * width, rows * width));
      for (int64_t row = 0; row < rows; ++row) {
        Write(std::span(band).subspan(row * width, width),
              out.subspan((top + row) * row_bytes(), row_bytes()));
      }
    }
    return OkStatus();
  }

  void Write(std::span<const float> row, MutableBytes out) const {
    const float scale = ScaleOf(row, scale_dtype_);
    if (kind_ == Kind::kScales) {
      ElementsIn<float>(out)[0] = scale;
      return;
    }
    std::ranges::transform(row, ElementsIn<int8_t>(out).begin(), [scale](float element) {
      return static_cast<int8_t>(element / scale + std::copysign(0.5F, element));
    });
  }

  Kind kind_;
  Tensor source_;
  DType scale_dtype_;
};

}  // namespace

Int8Rows RoundRowsToInt8(const Tensor& matrix, DType scale_dtype) {
  const auto part = [&](Int8Part::Kind kind) {
    return std::make_shared<Int8Part>(kind, matrix, scale_dtype);
  };
  const Tensor scales(DType::kFloat32, {matrix.dims()[0], 1}, part(Int8Part::Kind::kScales));
  return {{DType::kInt8, matrix.dims(), part(Int8Part::Kind::kValues)},
          CastFinite(scales, scale_dtype)};
}

}  // namespace npuc
