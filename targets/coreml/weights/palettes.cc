#include "targets/coreml/weights/palettes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "support/half.h"
#include "targets/coreml/weights/kmeans.h"
#include "weights/quantize/band_errors.h"
#include "weights/views/band_cache.h"
#include "weights/views/bit_fields.h"
#include "weights/views/matrix_views.h"
#include "weights/views/rows.h"

namespace npuc {
namespace {

constexpr int kHalves = 1 << 16;
constexpr uint64_t kPieceBytes = 128 * kKiB;

// The rank of an fp16 value among all fp16 values, in ascending order.
uint16_t RankOf(uint16_t bits) { return bits ^ (static_cast<int16_t>(bits) >> 15 | 0x8000); }
float ValueOfRank(int rank) { return Fp16ToFloat(rank ^ (rank < 0x8000 ? 0xFFFF : 0x8000)); }

// For each fp16 rank, the index of the nearest entry of the ascending palette.
std::vector<uint8_t> NearestEntries(std::span<const uint16_t> palette) {
  std::vector<uint8_t> nearest;
  nearest.reserve(kHalves);
  for (size_t index = 0; index + 1 < palette.size(); ++index) {
    const float middle = (Fp16ToFloat(palette[index]) + Fp16ToFloat(palette[index + 1])) / 2;
    const int rank = RankOf(FloatToFp16(middle));
    const size_t end = rank + (ValueOfRank(rank) <= middle ? 1 : 0);
    nearest.resize(std::max(end, nearest.size()), static_cast<uint8_t>(index));
  }
  nearest.resize(kHalves, static_cast<uint8_t>(palette.size() - 1));
  return nearest;
}

// The clustering of a matrix, which its index tensor and its palette tensor share.
class Clusterer {
 public:
  Clusterer(Tensor matrix, int bits, int64_t group_rows)
      : matrix_(std::move(matrix)),
        entries_(1 << bits),
        group_size_(group_rows * matrix_.dims()[1]),
        errors_(matrix_.dims()[0] / group_rows) {}

  // The matrix, such that reading a few rows at a time is cheap.
  const Tensor& rows() const { return rows_; }
  int64_t group_size() const { return group_size_; }

  // Reads from the concatenation of all palettes.
  Status ReadEntries(uint64_t offset, MutableBytes out) {
    static BandCache cache(4 * kMiB);
    return cache.Read(owner_, 2 * entries_, offset, out,
                      [this](int64_t group) { return MakePalette(group); });
  }

  StatusOr<std::vector<uint8_t>> NearestIn(int64_t group) {
    std::vector<uint16_t> palette(entries_);
    ABSL_RETURN_IF_ERROR(ReadEntries(2 * entries_ * group, WritableBytes(palette)));
    return NearestEntries(palette);
  }

  std::optional<double> Error() { return errors_.Relative(); }

 private:
  StatusOr<std::vector<Occurrences>> Count(int64_t group) const {
    // The order does not matter here, so a whole matrix is read as it is stored.
    const Tensor source = group_size_ == matrix_.element_count() && IsTransposed(matrix_)
                              ? Transposed(matrix_)
                              : rows_;
    std::vector<uint64_t> counts(kHalves);
    const Scratch piece(kPieceBytes);
    for (uint64_t done = 0, size = 2 * group_size_; done < size; done += kPieceBytes) {
      const MutableBytes part = piece.bytes().first(std::min(kPieceBytes, size - done));
      ABSL_RETURN_IF_ERROR(source.Read(group * size + done, part));
      for (const uint16_t bits : ElementsIn<uint16_t>(part)) ++counts[RankOf(bits)];
    }
    std::vector<Occurrences> values;
    for (int rank = 0; rank < kHalves; ++rank) {
      if (counts[rank] > 0) values.push_back({ValueOfRank(rank), counts[rank]});
    }
    if (std::isfinite(values.front().value) && std::isfinite(values.back().value)) return values;
    return BadInput("it holds NaN or infinity");
  }

  StatusOr<BandCache::Band> MakePalette(int64_t group) {
    ABSL_ASSIGN_OR_RETURN(const std::vector<Occurrences> values, Count(group));
    std::vector<uint16_t> palette;
    for (const double mean : ClusterMeans(values, entries_))
      palette.push_back(FloatToFp16(static_cast<float>(mean)));
    palette.resize(entries_, palette.back());

    const std::vector<uint8_t> nearest = NearestEntries(palette);
    ChannelError error{};
    for (const auto [value, count] : values) {
      const double change = value - Fp16ToFloat(palette[nearest[RankOf(FloatToFp16(value))]]);
      error.squared_error += static_cast<double>(count) * change * change;
      error.squared_size += static_cast<double>(count) * value * value;
    }
    errors_.Note(group, error);
    const MutableBytes bytes = WritableBytes(palette);
    return std::make_shared<std::vector<uint8_t>>(bytes.begin(), bytes.end());
  }

  Tensor matrix_;
  Tensor rows_ = IsTransposed(matrix_) ? Banded(matrix_) : matrix_;
  int entries_;
  int64_t group_size_;
  BandCache::Owner owner_ = BandCache::NewOwner();
  BandErrors errors_;
};

// The palette index of each weight, as a byte.
class Indices final : public Recipe {
 public:
  explicit Indices(std::shared_ptr<Clusterer> clusterer) : clusterer_(std::move(clusterer)) {}

  Status Read(uint64_t offset, MutableBytes out) const override {
    const uint64_t size = clusterer_->group_size();
    while (!out.empty()) {
      const auto count = static_cast<int64_t>(std::min<uint64_t>(out.size(), size - offset % size));
      ABSL_ASSIGN_OR_RETURN(const std::vector<uint8_t> nearest,
                            clusterer_->NearestIn(offset / size));
      ABSL_ASSIGN_OR_RETURN(const auto weights,
                            ReadElements<uint16_t>(clusterer_->rows(), offset, count));
      std::ranges::transform(weights, out.begin(), [table = nearest.data()](uint16_t bits) {
        return table[RankOf(bits)];
      });
      offset += count;
      out = out.subspan(count);
    }
    return OkStatus();
  }
  std::string Describe() const override {
    return StrCat("indices(", clusterer_->rows().recipe().Describe(), ")");
  }

 private:
  std::shared_ptr<Clusterer> clusterer_;
};

class Entries final : public Recipe {
 public:
  explicit Entries(std::shared_ptr<Clusterer> clusterer) : clusterer_(std::move(clusterer)) {}

  Status Read(uint64_t offset, MutableBytes out) const override {
    return clusterer_->ReadEntries(offset, out);
  }
  std::string Describe() const override {
    return StrCat("palettes(", clusterer_->rows().recipe().Describe(), ")");
  }

 private:
  std::shared_ptr<Clusterer> clusterer_;
};

class Lookup final : public RowRecipe {
 public:
  explicit Lookup(const Palettes& palettes)
      : RowRecipe(2 * palettes.indices.dims()[1]),
        indices_(Unpacked(palettes.indices)),
        entries_(palettes.entries) {}

  std::string Describe() const override {
    return StrCat("lookup(", indices_.recipe().Describe(), ")");
  }

 private:
  Status ReadRows(int64_t first, int64_t count, MutableBytes out) const override {
    const int64_t width = indices_.dims()[1];
    const int64_t group_rows = indices_.dims()[0] / entries_.dims()[0];
    const int64_t size = entries_.dims()[2];
    ABSL_ASSIGN_OR_RETURN(const auto indices,
                          ReadElements<uint8_t>(indices_, first * width, count * width));
    const std::span<uint16_t> weights = ElementsIn<uint16_t>(out);
    for (int64_t row = 0; row < count; ++row) {
      ABSL_ASSIGN_OR_RETURN(
          const auto palette,
          ReadElements<uint16_t>(entries_, (first + row) / group_rows * size, size));
      for (int64_t i = row * width; i < (row + 1) * width; ++i) weights[i] = palette[indices[i]];
    }
    return OkStatus();
  }

  Tensor indices_;
  Tensor entries_;
};

}  // namespace

Palettization Palettize(const Tensor& matrix, int bits, int64_t group_rows) {
  const auto clusterer = std::make_shared<Clusterer>(matrix, bits, group_rows);
  const DType index = bits == 8 ? DType::kUint8 : bits == 6 ? DType::kUint6 : DType::kUint4;
  return {{Packed({DType::kUint8, matrix.dims(), std::make_shared<Indices>(clusterer)}, index),
           {DType::kFloat16,
            {matrix.dims()[0] / group_rows, 1, 1 << bits, 1},
            std::make_shared<Entries>(clusterer)}},
          [clusterer] { return clusterer->Error(); }};
}

Tensor EvenPalette() {
  std::array<float, 16> entries{};
  std::iota(entries.begin(), entries.end(), -8);
  return Tensor::FromFloats(DType::kFloat16, {1, 1, 16, 1}, entries);
}

Tensor Depalettized(const Palettes& palettes) {
  return {DType::kFloat16, palettes.indices.dims(), std::make_shared<Lookup>(palettes)};
}

}  // namespace npuc
