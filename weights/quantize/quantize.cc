#include "weights/quantize/quantize.h"

#include <algorithm>
#include <cstring>

#include "support/half.h"
#include "weights/quantize/band_errors.h"
#include "weights/quantize/channel_scale.h"
#include "weights/quantize/importance.h"
#include "weights/quantize/lpbq.h"
#include "weights/views/band_cache.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"
#include "weights/views/rows.h"

namespace npuc {
namespace {

// The three tensors of a quantized matrix, each with a row for every column of the matrix.
enum Part : uint8_t { kQuants, kScales, kZeroPoints, kParts };

// The parts are produced together but written one after the other. The small parts are cached
// longer, so that they outlast the quants of even the largest matrix.
BandCache& CacheOf(Part part) {
  static BandCache large(BandCache::ForEachCore(8 * kMiB, 32 * kMiB));
  static BandCache small(48 * kMiB);
  return part == kQuants ? large : small;
}

// Some columns of the matrix, quantized.
struct Band {
  int64_t first;
  int64_t columns;
  std::array<std::vector<uint8_t>, kParts> parts;
  // A byte for each block.
  std::vector<uint8_t> zero_points;
  ChannelError error{};
};

class Quantizer {
 public:
  Quantizer(const Tensor& matrix, BlockFormat format, std::span<const float> importance)
      : k_(matrix.dims()[0]),
        n_(matrix.dims()[1]),
        block_size_(format.size),
        blocks_(CeilDiv(k_, format.size)),
        format_(format),
        block_importance_(format.ties_scales() ? importance.first(0) : importance, format.size),
        row_importance_(importance.begin(),
                        format.ties_scales() ? importance.end() : importance.begin()),
        is_by_column_(IsTransposed(matrix) || format.ties_scales()),
        source_(CastFinite(is_by_column_ ? Transposed(matrix) : matrix, DType::kFloat32)),
        band_columns_(is_by_column_ ? 64 : 512),
        errors_(CeilDiv(n_, band_columns_)) {
    if (format.is_lpbq && !importance.empty()) row_importance_.resize(blocks_ * block_size_);
  }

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

  std::optional<double> RelativeError() { return errors_.Relative(); }

 private:
  StatusOr<BandCache::Band> MakeBand(int64_t index, Part wanted) {
    Band band{index * band_columns_, std::min(band_columns_, n_ - index * band_columns_)};
    for (const Part part : {kQuants, kScales, kZeroPoints})
      band.parts[part].resize(band.columns * RowBytes(part));
    band.zero_points.resize(band.columns * blocks_);
    ABSL_RETURN_IF_ERROR(format_.ties_scales() ? FillChannels(band)
                         : is_by_column_       ? FillByColumn(band)
                                               : FillByRow(band));
    PackZeroPoints(band);
    BandCache::Band result;
    for (const Part part : {kQuants, kScales, kZeroPoints}) {
      auto bytes = std::make_shared<const std::vector<uint8_t>>(std::move(band.parts[part]));
      if (part == wanted) result = bytes;
      CacheOf(part).Keep(owners_[part], index, std::move(bytes));
    }
    errors_.Note(index, band.error);
    return result;
  }

  // The source is N x K, so a group holds consecutive blocks, and may run on into the next column.
  Status FillByColumn(Band& band) const {
    const int64_t padded = blocks_ * block_size_;
    std::vector<float> values(kBlockGroup * padded);
    QuantizedGroup group;
    for (int64_t left = 0; left < band.columns; left += kBlockGroup) {
      const int64_t columns = std::min(kBlockGroup, band.columns - left);
      const int64_t at_once = padded == k_ ? columns : 1;
      for (int64_t column = 0; column < columns; column += at_once) {
        ABSL_RETURN_IF_ERROR(ReadFloats((band.first + left + column) * k_,
                                        std::span(values).subspan(column * padded, at_once * k_)));
      }
      for (int64_t first = 0; first < columns * blocks_; first += kBlockGroup) {
        QuantizeConsecutive(&values[first * block_size_], format_, block_importance_.From(first),
                            group);
        Store(group, std::min(kBlockGroup, columns * blocks_ - first), left * blocks_ + first, 1,
              band);
      }
    }
    return OkStatus();
  }

  // The source is K x N, so a group is the same block of neighbouring columns.
  Status FillByRow(Band& band) const {
    // The rows of a narrow matrix are read together. The last group's spare lanes read on.
    const bool is_whole = band.columns == n_;
    const int64_t pitch = is_whole ? n_ : band_columns_ + kBlockGroup;
    std::vector<float> values(block_size_ * pitch + kBlockGroup);
    std::vector<uint32_t> storage;
    QuantizedGroup group;
    for (int64_t block = 0; block < blocks_; ++block) {
      const int64_t rows = std::min(block_size_, k_ - block * block_size_);
      std::fill(values.begin() + rows * pitch, values.end(), 0);
      const int64_t at_once = is_whole ? rows : 1;
      for (int64_t row = 0; row < rows; row += at_once) {
        ABSL_RETURN_IF_ERROR(
            ReadFloats((block * block_size_ + row) * n_ + band.first,
                       std::span(values).subspan(row * pitch, at_once * band.columns)));
      }
      const GroupImportance importance = block_importance_.Of(block, storage);
      for (int64_t left = 0; left < band.columns; left += kBlockGroup) {
        QuantizeSideBySide(&values[left], format_, pitch, importance, group);
        Store(group, std::min(kBlockGroup, band.columns - left), left * blocks_ + block, blocks_,
              band);
      }
    }
    return OkStatus();
  }

  Status FillChannels(Band& band) const {
    std::vector<float> values(blocks_ * block_size_);
    uint8_t* pair = band.parts[kQuants].data();
    for (int64_t column = 0; column < band.columns; ++column) {
      ABSL_RETURN_IF_ERROR(ReadFloats((band.first + column) * k_, std::span(values).first(k_)));
      band.error += RoundColumn(
          values, ElementsIn<uint16_t>(band.parts[kScales]).subspan(column * blocks_, blocks_),
          pair + column * values.size() / 2);
    }
    return OkStatus();
  }

  ChannelError RoundColumn(std::span<const float> values, std::span<uint16_t> scales,
                           uint8_t* pairs) const {
    if (format_.is_lpbq) return RoundToLpbq(values, row_importance_, scales, pairs);
    const float scale = ChannelScale(values.first(k_), row_importance_);
    std::ranges::fill(scales, FloatToBf16(scale));
    return RoundChannel(values, scale, pairs);
  }

  Status ReadFloats(int64_t first, std::span<float> out) const {
    return source_.Read(first * sizeof(float), WritableBytes(out));
  }

  // The group's first `count` blocks are those of the band from `first` on, `stride` apart.
  void Store(const QuantizedGroup& group, int64_t count, int64_t first, int64_t stride,
             Band& band) const {
    const int64_t words = block_size_ / 8;
    uint8_t* quants = band.parts[kQuants].data();
    const int64_t at_once = stride == 1 ? count : 1;
    for (int64_t lane = 0; lane < count; lane += at_once) {
      std::memcpy(quants + 4 * words * (first + lane * stride), &group.words[lane * words],
                  4 * words * at_once);
    }
    uint8_t* scales = band.parts[kScales].data();
    uint8_t* zero_points = band.zero_points.data();
    ChannelError error{};
    for (int64_t lane = 0, index = first; lane < count; ++lane, index += stride) {
      const auto scale = static_cast<uint16_t>(std::bit_cast<uint32_t>(group.scales[lane]) >> 16);
      std::memcpy(scales + 2 * index, &scale, 2);
      zero_points[index] = group.zero_points[lane];
      error += {group.squared_errors[lane], group.squared_sizes[lane]};
    }
    band.error += error;
  }

  void PackZeroPoints(Band& band) const {
    const int64_t blocks = blocks_;
    uint8_t* pair = band.parts[kZeroPoints].data();
    for (int64_t column = 0; column < band.columns; ++column) {
      const uint8_t* own = &band.zero_points[column * blocks];
      for (int64_t block = 0; block < blocks; block += 2)
        *pair++ = own[block] | (block + 1 < blocks ? own[block + 1] << 4 : 0);
    }
  }

  int64_t k_;
  int64_t n_;
  int64_t block_size_;
  int64_t blocks_;
  BlockFormat format_;
  // Whichever of these the format does not use is empty.
  BlockImportance block_importance_;
  std::vector<float> row_importance_;
  bool is_by_column_;
  Tensor source_;
  // By row, each line of a band takes a read of its own, so bands are wide.
  int64_t band_columns_;
  std::array<BandCache::Owner, kParts> owners_ = {BandCache::NewOwner(), BandCache::NewOwner(),
                                                  BandCache::NewOwner()};
  BandErrors errors_;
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

Quantization Quantize(const Tensor& matrix, BlockFormat format, DType scale_dtype,
                      std::span<const float> importance) {
  const int64_t block_size = format.size;
  const auto quantizer = std::make_shared<Quantizer>(matrix, format, importance);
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
           .zero_points = format.is_symmetric ? std::nullopt
                                              : std::optional(part(kZeroPoints, DType::kUint8,
                                                                   {n, CeilDiv(blocks, 2)}))},
          [quantizer] { return quantizer->RelativeError(); }};
}

}  // namespace npuc
