#include "weights/quantize.h"

#include <algorithm>
#include <cstring>

#include "support/half.h"
#include "weights/band_cache.h"
#include "weights/cast.h"
#include "weights/matrix_views.h"
#include "weights/quantize_blocks.h"

namespace npuc {
namespace {

// The three tensors of a quantized matrix, each with a row for every column of the matrix.
enum Part : uint8_t { kQuants, kScales, kZeroPoints, kParts };

// The parts are produced together but written one after the other. The small parts are cached
// longer, so that they outlast the quants of even the largest matrix.
BandCache& CacheOf(Part part) {
  static BandCache large(32 * kMiB);
  static BandCache small(64 * kMiB);
  return part == kQuants ? large : small;
}

// Some columns of the matrix, quantized.
struct Band {
  int64_t first;
  int64_t columns;
  std::array<std::vector<uint8_t>, kParts> parts;
  double squared_error = 0;
  double squared_size = 0;
};

class Quantizer {
 public:
  Quantizer(const Tensor& matrix, int64_t block_size)
      : k_(matrix.dims()[0]),
        n_(matrix.dims()[1]),
        block_size_(block_size),
        blocks_(CeilDiv(k_, block_size)),
        is_by_column_(IsTransposed(matrix)),
        source_(CastFinite(is_by_column_ ? Transposed(matrix) : matrix, DType::kFloat32)),
        band_columns_(is_by_column_ ? 64 : 512),
        sums_(CeilDiv(n_, band_columns_)) {}

  const Tensor& source() const { return source_; }

  int64_t RowBytes(Part part) const {
    return part == kQuants   ? blocks_ * block_size_ / 2
           : part == kScales ? blocks_ * 2
                             : CeilDiv(blocks_, 2);
  }

  Status Read(Part part, uint64_t offset, MutableBytes out) {
    return CacheOf(part).Read(owners_[part], band_columns_ * RowBytes(part), offset, out,
                              [&](int64_t index) { return MakeBand(index, part); });
  }

  std::optional<double> RelativeError() {
    const std::scoped_lock lock(mutex_);
    double error = 0;
    double size = 0;
    for (const auto& sums : sums_) {
      if (!sums) return std::nullopt;
      error += sums->first;
      size += sums->second;
    }
    return error == 0 ? 0 : std::sqrt(error / size);
  }

 private:
  StatusOr<BandCache::Band> MakeBand(int64_t index, Part wanted) {
    Band band{index * band_columns_, std::min(band_columns_, n_ - index * band_columns_)};
    for (const Part part : {kQuants, kScales, kZeroPoints})
      band.parts[part].resize(band.columns * RowBytes(part));
    ABSL_RETURN_IF_ERROR(is_by_column_ ? FillByColumn(band) : FillByRow(band));
    BandCache::Band result;
    for (const Part part : {kQuants, kScales, kZeroPoints}) {
      auto bytes = std::make_shared<const std::vector<uint8_t>>(std::move(band.parts[part]));
      if (part == wanted) result = bytes;
      CacheOf(part).Keep(owners_[part], index, std::move(bytes));
    }
    const std::scoped_lock lock(mutex_);
    sums_[index].emplace(band.squared_error, band.squared_size);
    return result;
  }

  // The source is N x K, so a group holds consecutive blocks, and may run on into the next column.
  Status FillByColumn(Band& band) const {
    const int64_t padded = blocks_ * block_size_;
    std::vector<float> values(kBlockGroup * padded);
    QuantizedGroup group;
    for (int64_t left = 0; left < band.columns; left += kBlockGroup) {
      const int64_t columns = std::min(kBlockGroup, band.columns - left);
      for (int64_t column = 0; column < columns; ++column) {
        ABSL_RETURN_IF_ERROR(ReadFloats((band.first + left + column) * k_,
                                        std::span(values).subspan(column * padded, k_)));
      }
      for (int64_t first = 0; first < columns * blocks_; first += kBlockGroup) {
        QuantizeGroup(&values[first * block_size_], block_size_, 1, block_size_, group);
        for (int64_t lane = 0; lane < std::min(kBlockGroup, columns * blocks_ - first); ++lane) {
          Store(group, lane, left + (first + lane) / blocks_, (first + lane) % blocks_, band);
        }
      }
    }
    return OkStatus();
  }

  // The source is K x N, so a group is the same block of neighbouring columns.
  Status FillByRow(Band& band) const {
    const int64_t pitch = band_columns_ + kBlockGroup;
    std::vector<float> values(block_size_ * pitch);
    QuantizedGroup group;
    for (int64_t block = 0; block < blocks_; ++block) {
      const int64_t rows = std::min(block_size_, k_ - block * block_size_);
      std::fill(values.begin() + rows * pitch, values.end(), 0);
      for (int64_t row = 0; row < rows; ++row) {
        ABSL_RETURN_IF_ERROR(ReadFloats((block * block_size_ + row) * n_ + band.first,
                                        std::span(values).subspan(row * pitch, band.columns)));
      }
      for (int64_t left = 0; left < band.columns; left += kBlockGroup) {
        QuantizeGroup(&values[left], block_size_, pitch, 1, group);
        for (int64_t lane = 0; lane < std::min(kBlockGroup, band.columns - left); ++lane) {
          Store(group, lane, left + lane, block, band);
        }
      }
    }
    return OkStatus();
  }

  Status ReadFloats(int64_t first, std::span<float> out) const {
    return source_.Read(first * sizeof(float), WritableBytes(out));
  }

  void Store(const QuantizedGroup& group, int64_t lane, int64_t column, int64_t block,
             Band& band) const {
    const int64_t index = column * blocks_ + block;
    uint8_t* quants = &band.parts[kQuants][index * block_size_ / 2];
    for (int64_t word = 0; word < block_size_ / 8; ++word)
      std::memcpy(quants + 4 * word, &group.words[word][lane], 4);
    const uint16_t scale = FloatToBf16(group.scales[lane]);
    std::memcpy(&band.parts[kScales][2 * index], &scale, 2);
    band.parts[kZeroPoints][column * RowBytes(kZeroPoints) + block / 2] |= group.zero_points[lane]
                                                                           << block % 2 * 4;
    band.squared_error += group.squared_errors[lane];
    band.squared_size += group.squared_sizes[lane];
  }

  int64_t k_;
  int64_t n_;
  int64_t block_size_;
  int64_t blocks_;
  bool is_by_column_;
  Tensor source_;
  // By row, each line of a band takes a read of its own, so bands are wide.
  int64_t band_columns_;
  std::array<BandCache::Owner, kParts> owners_ = {BandCache::NewOwner(), BandCache::NewOwner(),
                                                  BandCache::NewOwner()};
  std::mutex mutex_;
  // For each band that was produced, its squared error and its squared size.
  std::vector<std::optional<std::pair<double, double>>> sums_;
};

class QuantizedPart final : public Recipe {
 public:
  QuantizedPart(std::shared_ptr<Quantizer> quantizer, Part part)
      : quantizer_(std::move(quantizer)), part_(part) {}

  Status Read(uint64_t offset, MutableBytes out) const override {
    return quantizer_->Read(part_, offset, out);
  }
  std::string Describe() const override {
    constexpr std::string_view kNames[] = {"quants", "scales", "zero_points"};
    return StrCat(kNames[part_], "(", quantizer_->source().recipe().Describe(), ")");
  }

 private:
  std::shared_ptr<Quantizer> quantizer_;
  Part part_;
};

}  // namespace

bool IsYetToBeQuantized(const Tensor& tensor) {
  return dynamic_cast<const QuantizedPart*>(&tensor.recipe()) != nullptr;
}

Quantization Quantize(const Tensor& matrix, int64_t block_size, DType scale_dtype) {
  const auto quantizer = std::make_shared<Quantizer>(matrix, block_size);
  const auto part = [&](Part which, DType dtype, Tensor::Dims dims) {
    return Tensor(dtype, std::move(dims), std::make_shared<QuantizedPart>(quantizer, which));
  };
  const int64_t k = matrix.dims()[0];
  const int64_t n = matrix.dims()[1];
  const int64_t blocks = CeilDiv(k, block_size);
  return {{.k = k,
           .n = n,
           .block_size = block_size,
           .quants = part(kQuants, DType::kUint8, {n, blocks, block_size / 2}),
           .scales = CastFinite(part(kScales, DType::kBfloat16, {n, blocks}), scale_dtype),
           .zero_points = part(kZeroPoints, DType::kUint8, {n, CeilDiv(blocks, 2)})},
          [quantizer] { return quantizer->RelativeError(); }};
}

}  // namespace npuc
