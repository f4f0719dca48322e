#include "weights/quantize/int8_rows.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <numeric>

#include "support/half.h"
#include "weights/views/bit_fields.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"
#include "weights/views/rows.h"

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

// Adds the rows' errors up in their own order, however often and by whichever thread they are read.
class RoundingError {
 public:
  struct Squares {
    float error = 0;
    float size = 0;
  };

  explicit RoundingError(int64_t rows) : missing_(rows) {}

  void Note(int64_t row, Squares squares) {
    const std::scoped_lock lock(mutex_);
    if (relative_) return;
    if (rows_.empty()) rows_.resize(missing_);
    if (std::exchange(rows_[row], squares) || --missing_ > 0) return;
    double error = 0;
    double size = 0;
    for (const std::optional<Squares>& each : std::exchange(rows_, {})) {
      error += each->error;
      size += each->size;
    }
    relative_ = error == 0 ? 0 : std::sqrt(error / size);
  }

  std::optional<double> Relative() {
    const std::scoped_lock lock(mutex_);
    return relative_;
  }

 private:
  std::mutex mutex_;
  int64_t missing_;
  // Held only while the matrix is being written.
  std::vector<std::optional<Squares>> rows_;
  std::optional<double> relative_;
};

// The values or the scales. Each part reads the matrix for itself, so nothing is kept in memory.
class Int8Part final : public RowRecipe {
 public:
  enum class Kind : uint8_t { kValues, kScales };

  // Each row has `runs` scales. `error` may be null.
  Int8Part(Kind kind, const Tensor& matrix, int64_t runs, DType scale_dtype,
           std::shared_ptr<RoundingError> error)
      : RowRecipe(kind == Kind::kValues ? matrix.dims()[1] : runs * sizeof(float)),
        kind_(kind),
        run_(matrix.dims()[1] / runs),
        source_(CastFinite(matrix, DType::kFloat32)),
        scale_dtype_(scale_dtype),
        error_(std::move(error)) {}

  std::string Describe() const override {
    return StrCat(kind_ == Kind::kValues ? "int8(" : "int8_scales(", source_.recipe().Describe(),
                  ")");
  }

 private:
  Status ReadRows(int64_t first, int64_t count, MutableBytes out) const override {
    // Each line of a transposed matrix takes a read of its own, so its bands are wide.
    const int64_t band_elements = IsTransposed(source_) ? 1 << 20 : 1 << 16;
    const int64_t width = source_.dims()[1];
    const int64_t band_rows = CeilDiv(band_elements, width);
    for (int64_t top = 0; top < count; top += band_rows) {
      const int64_t rows = std::min(band_rows, count - top);
      ABSL_ASSIGN_OR_RETURN(const std::vector<float> band,
                            ReadElements<float>(source_, (first + top) * width, rows * width));
      for (int64_t row = 0; row < rows; ++row) {
        Write(first + top + row, std::span(band).subspan(row * width, width),
              out.subspan((top + row) * row_bytes(), row_bytes()));
      }
    }
    return OkStatus();
  }

  void Write(int64_t index, std::span<const float> row, MutableBytes out) const {
    RoundingError::Squares squares;
    for (size_t start = 0; start < row.size(); start += run_) {
      const std::span<const float> run = row.subspan(start, run_);
      const float scale = ScaleOf(run, scale_dtype_);
      if (kind_ == Kind::kScales) {
        ElementsIn<float>(out)[start / run_] = scale;
        continue;
      }
      const std::span<int8_t> values = ElementsIn<int8_t>(out).subspan(start, run_);
      std::ranges::transform(run, values.begin(), [scale](float element) {
        return static_cast<int8_t>(element / scale + std::copysign(0.5F, element));
      });
      for (size_t i = 0; i < run_ && error_; ++i) {
        const float miss = run[i] - static_cast<float>(values[i]) * scale;
        squares.error += miss * miss;
        squares.size += run[i] * run[i];
      }
    }
    if (error_ && kind_ == Kind::kValues) error_->Note(index, squares);
  }

  Kind kind_;
  size_t run_;
  Tensor source_;
  DType scale_dtype_;
  std::shared_ptr<RoundingError> error_;
};

Int8Rows RoundRows(const Tensor& matrix, int64_t runs, DType scale_dtype,
                   const std::shared_ptr<RoundingError>& error) {
  const auto part = [&](Int8Part::Kind kind) {
    return std::make_shared<Int8Part>(kind, matrix, runs, scale_dtype, error);
  };
  const Tensor scales(DType::kFloat32, {matrix.dims()[0], runs}, part(Int8Part::Kind::kScales));
  return {{DType::kInt8, matrix.dims(), part(Int8Part::Kind::kValues)},
          CastFinite(scales, scale_dtype)};
}

}  // namespace

Int8Rows RoundRowsToInt8(const Tensor& matrix, DType scale_dtype) {
  return RoundRows(matrix, 1, scale_dtype, nullptr);
}

Quantization QuantizeToInt8(const Tensor& matrix, DType scale_dtype, int64_t own_scales) {
  const int64_t k = matrix.dims()[0];
  const int64_t n = matrix.dims()[1];
  const int64_t block_size = own_scales > 0 ? std::gcd(k, own_scales) : Int8BlockSize(k);
  const int64_t blocks = k / block_size;
  const auto error = std::make_shared<RoundingError>(n);
  const auto [values, scales] =
      RoundRows(Transposed(matrix), own_scales > 0 ? blocks : 1, DType::kFloat16, error);
  return {{.k = k,
           .n = n,
           .block_size = block_size,
           .quants = WithSignsFlipped(values, 8).Viewed(DType::kUint8, {n, blocks, block_size}),
           .scales = CastFinite(
               own_scales > 0 ? scales : PickColumns(scales, std::vector<int32_t>(blocks)),
               scale_dtype)},
          [error] { return error->Relative(); }};
}

}  // namespace npuc
