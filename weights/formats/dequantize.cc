#include "weights/formats/dequantize.h"

#include "weights/formats/codebooks.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"
#include "weights/views/rows.h"

namespace npuc {
namespace {

float FieldAt(const std::vector<uint8_t>& packed, int64_t index, int64_t bits) {
  return static_cast<float>(packed[index * bits / 8] >> index * bits % 8 & ((1 << bits) - 1));
}

// A row for each column of the matrix.
class BlockColumns final : public RowRecipe {
 public:
  BlockColumns(QuantizedMatrix matrix, int64_t bits, std::optional<Tensor> group_index)
      : RowRecipe(matrix.k * sizeof(float)),
        matrix_(std::move(matrix)),
        bits_(bits),
        group_index_(std::move(group_index)) {}

  std::string Describe() const override {
    return StrCat("dequantize(", matrix_.quants.recipe().Describe(), ")");
  }

 private:
  StatusOr<std::vector<float>> ZeroPoints(int64_t column) const {
    const int64_t blocks = matrix_.blocks();
    std::vector<float> zeros(blocks, static_cast<float>(1 << (bits_ - 1)));
    const std::optional<Tensor>& given = matrix_.zero_points;
    if (!given) return zeros;
    if (given->dtype() != DType::kUint8) {
      return ReadElements<float>(CastFinite(*given, DType::kFloat32), column * blocks, blocks);
    }
    const int64_t width = CeilDiv(blocks * bits_, 8);
    ABSL_ASSIGN_OR_RETURN(const auto packed, ReadElements<uint8_t>(*given, column * width, width));
    for (int64_t block = 0; block < blocks; ++block) zeros[block] = FieldAt(packed, block, bits_);
    return zeros;
  }

  Status ReadRows(int64_t first, int64_t count, MutableBytes out) const override {
    const int64_t blocks = matrix_.blocks();
    const int64_t width = blocks * matrix_.block_size * bits_ / 8;
    std::vector<int32_t> block_of(matrix_.k);
    for (int64_t row = 0; row < matrix_.k; ++row)
      block_of[row] = static_cast<int32_t>(row / matrix_.block_size);
    if (group_index_) ABSL_RETURN_IF_ERROR(group_index_->Read(0, WritableBytes(block_of)));

    float* next = ElementsIn<float>(out).data();
    for (int64_t column = first; column < first + count; ++column) {
      ABSL_ASSIGN_OR_RETURN(const auto quants,
                            ReadElements<uint8_t>(matrix_.quants, column * width, width));
      ABSL_ASSIGN_OR_RETURN(const auto scales,
                            ReadElements<float>(CastFinite(matrix_.scales, DType::kFloat32),
                                                column * blocks, blocks));
      ABSL_ASSIGN_OR_RETURN(const auto zeros, ZeroPoints(column));
      for (int64_t row = 0; row < matrix_.k; ++row) {
        const int32_t block = block_of[row];
        if (block < 0 || block >= blocks)
          return BadInput("its g_idx names block ", block, " of ", blocks);
        *next++ = (FieldAt(quants, row, bits_) - zeros[block]) * scales[block];
      }
    }
    return OkStatus();
  }

  QuantizedMatrix matrix_;
  int64_t bits_;
  std::optional<Tensor> group_index_;
};

void Rescale(std::span<float> values, float zero_point, float scale) {
  // Runs of a fixed length, which the compiler turns into vector code.
  constexpr size_t kRun = 16;
  for (; values.size() >= kRun; values = values.subspan(kRun)) {
    for (float& value : values.first<kRun>()) value = (value - zero_point) * scale;
  }
  for (float& value : values) value = (value - zero_point) * scale;
}

// All three tensors are fp32. A "row" of this recipe is an element.
class Tiles final : public RowRecipe {
 public:
  Tiles(Tensor values, Tensor scales, Tensor zero_points, int64_t rows, int64_t columns)
      : RowRecipe(sizeof(float)),
        values_(std::move(values)),
        scales_(std::move(scales)),
        zero_points_(std::move(zero_points)),
        rows_(rows),
        columns_(columns) {}

  std::string Describe() const override {
    return StrCat("dequantize(", values_.recipe().Describe(), ")");
  }

 private:
  Status ReadRows(int64_t first, int64_t count, MutableBytes out) const override {
    // A piece is scaled while it is still in the processor's cache.
    constexpr int64_t kPiece = 1 << 16;
    for (int64_t done = 0; done < count; done += kPiece) {
      ABSL_RETURN_IF_ERROR(ReadPiece(
          first + done, ElementsIn<float>(out).subspan(done, std::min(kPiece, count - done))));
    }
    return OkStatus();
  }

  Status ReadPiece(int64_t index, std::span<float> out) const {
    const int64_t width = values_.dims()[1];
    const auto tile_of = [&](int64_t element) {
      return element / width / rows_ * scales_.dims()[1] + element % width / columns_;
    };
    // A piece that spans rows may need any tile of those rows.
    const int64_t last = index + std::ssize(out) - 1;
    const bool spans_rows = index / width != last / width;
    const int64_t first_tile = tile_of(spans_rows ? index - index % width : index);
    const int64_t tiles =
        tile_of(spans_rows ? RoundUp(last + 1, width) - 1 : last) - first_tile + 1;
    ABSL_ASSIGN_OR_RETURN(const auto scales, ReadElements<float>(scales_, first_tile, tiles));
    ABSL_ASSIGN_OR_RETURN(const auto zeros, ReadElements<float>(zero_points_, first_tile, tiles));
    ABSL_RETURN_IF_ERROR(values_.Read(index * sizeof(float), WritableBytes(out)));
    while (!out.empty()) {
      const int64_t left = index % width;
      const int64_t count = std::min<int64_t>(std::ssize(out), width - left);
      int64_t tile = tile_of(index) - first_tile;
      for (int64_t start = 0, end = columns_ - left % columns_; start < count;
           start = end, end += columns_, ++tile)
        Rescale(out.subspan(start, std::min(end, count) - start), zeros[tile], scales[tile]);
      index += count;
      out = out.subspan(count);
    }
    return OkStatus();
  }

  Tensor values_;
  Tensor scales_;
  Tensor zero_points_;
  int64_t rows_;
  int64_t columns_;
};

}  // namespace

Tensor Dequantized(const QuantizedMatrix& matrix, int64_t bits,
                   const std::optional<Tensor>& group_index) {
  return Transposed({DType::kFloat32,
                     {matrix.n, matrix.k},
                     std::make_shared<BlockColumns>(matrix, bits, group_index)});
}

Tensor DequantizedTiles(const Tensor& values, const Tensor& scales,
                        const std::optional<Tensor>& zero_points, int64_t tile_rows,
                        int64_t tile_columns) {
  const auto wide = [](const Tensor& tensor) {
    return tensor.dtype() == DType::kFloat32 ? tensor : IntegersAsFloats(tensor);
  };
  auto recipe = std::make_shared<Tiles>(
      wide(values), CastFinite(scales, DType::kFloat32),
      zero_points ? wide(*zero_points) : Tensor::Filled(DType::kFloat32, scales.dims(), 0),
      tile_rows, tile_columns);
  return CastFinite({DType::kFloat32, values.dims(), std::move(recipe)}, DType::kFloat32);
}

Tensor Shifted(const Tensor& floats, float offset) {
  const auto single = [](float value) {
    return Tensor::FromFloats(DType::kFloat32, {1, 1}, std::array{value});
  };
  const int64_t count = floats.element_count();
  return DequantizedTiles(floats.Reshaped({1, count}), single(1), single(-offset), 1, count)
      .Reshaped(floats.dims());
}

}  // namespace npuc
