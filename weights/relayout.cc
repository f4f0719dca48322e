#include "weights/relayout.h"

#include <algorithm>
#include <cstring>
#include <list>
#include <mutex>

namespace npuc {
namespace {

// A transposed band takes one read for each row of the source, so it should be wide.
constexpr int64_t kBandRows = 1024;
constexpr size_t kBandsKept = 8;

// The last few bands of all recipes. Readers take 64 rows at a time, and come back for the next.
class BandCache {
 public:
  using Key = std::pair<std::shared_ptr<const void>, int64_t>;
  using Band = std::shared_ptr<const std::vector<uint8_t>>;

  Band Find(const Key& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(bands_, key, &std::pair<Key, Band>::first);
    if (found == bands_.end()) return nullptr;
    bands_.splice(bands_.begin(), bands_, found);
    return found->second;
  }

  void Keep(Key key, Band band) {
    const std::scoped_lock lock(mutex_);
    bands_.emplace_front(std::move(key), std::move(band));
    if (bands_.size() > kBandsKept) bands_.pop_back();
  }

 private:
  std::mutex mutex_;
  std::list<std::pair<Key, Band>> bands_;
};

class Relaid final : public Recipe {
 public:
  Relaid(Tensor source, bool transpose, int64_t row_length)
      : source_(std::move(source)),
        transpose_(transpose),
        bits_(BitWidth(source_.dtype())),
        row_bytes_(row_length * bits_ / 8) {}

  Status Read(uint64_t offset, MutableBytes out) const override {
    static BandCache cache;
    const uint64_t band_bytes = kBandRows * row_bytes_;
    while (!out.empty()) {
      const BandCache::Key key(identity_, offset / band_bytes);
      BandCache::Band band = cache.Find(key);
      if (!band) {
        NPUC_ASSIGN(band, MakeBand(key.second * kBandRows));
        cache.Keep(key, band);
      }
      const uint64_t count = std::min<uint64_t>(out.size(), band_bytes - offset % band_bytes);
      std::memcpy(out.data(), band->data() + offset % band_bytes, count);
      offset += count;
      out = out.subspan(count);
    }
    return OkStatus();
  }

  std::string Describe() const override {
    return StrCat(transpose_ ? "transpose(" : "repack(", source_.recipe().Describe(), ")");
  }

 private:
  StatusOr<BandCache::Band> MakeBand(int64_t first) const {
    const int64_t height = source_.dims()[0];
    const int64_t width = source_.dims()[1];
    const int64_t rows = std::min(kBandRows, (transpose_ ? width : height) - first);
    auto band = std::make_shared<std::vector<uint8_t>>(rows * row_bytes_);
    const int64_t length = transpose_ ? rows : width;
    const Scratch buffer(length * bits_ / 8 + 2);
    for (int64_t line = 0; line < (transpose_ ? height : rows); ++line) {
      const int64_t start = transpose_ ? line * width + first : (first + line) * width;
      const int64_t start_byte = start * bits_ / 8;
      NPUC_TRY(source_.Read(
          start_byte, buffer.bytes().first(CeilDiv((start + length) * bits_, 8) - start_byte)));
      const int64_t skipped = bits_ == 4 ? start % 2 : 0;
      for (int64_t i = 0; i < length; ++i) {
        uint8_t* row = band->data() + (transpose_ ? i : line) * row_bytes_;
        CopyElement(buffer.data(), skipped + i, row, transpose_ ? line : i);
      }
    }
    return band;
  }

  void CopyElement(const uint8_t* from, int64_t from_index, uint8_t* to, int64_t to_index) const {
    if (bits_ != 4) {
      std::memcpy(to + to_index * bits_ / 8, from + from_index * bits_ / 8, bits_ / 8);
      return;
    }
    const int nibble = (from[from_index / 2] >> from_index % 2 * 4 & 15) ^
                       (source_.dtype() == DType::kInt4 ? 8 : 0);
    to[to_index / 2] |= nibble << to_index % 2 * 4;
  }

  Tensor source_;
  bool transpose_;
  int64_t bits_;
  int64_t row_bytes_;
  // Outlives this recipe in the cache, so that no other can come to have the same address.
  std::shared_ptr<const void> identity_ = std::make_shared<char>();
};

}  // namespace

Tensor Relayout(const Tensor& matrix, bool transpose, int64_t row_length) {
  const int64_t rows = matrix.dims()[transpose ? 1 : 0];
  auto recipe = std::make_shared<Relaid>(matrix, transpose, row_length);
  if (BitWidth(matrix.dtype()) == 4) {
    return {DType::kUint8, {rows, row_length / 2}, std::move(recipe)};
  }
  return {matrix.dtype(), {rows, row_length}, std::move(recipe)};
}

}  // namespace npuc
