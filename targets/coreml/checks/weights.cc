#include "targets/coreml/checks/weights.h"

#include <algorithm>
#include <cmath>

#include "support/half.h"
#include "support/parallel.h"
#include "targets/coreml/mil/compressed.h"
#include "targets/coreml/mil/ops.h"
#include "targets/coreml/packages.h"
#include "targets/coreml/weights/palettes.h"
#include "targets/coreml/weights/row_scales.h"
#include "validate/weights/check_rounding.h"
#include "weights/views/bit_fields.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"
#include "weights/views/rows.h"

namespace npuc::coreml {
namespace {

constexpr int64_t kBandElements = int64_t{1} << 17;

// The weights that a stored value may stand for.
struct Range {
  float low;
  float high;
};

// By the bits of an fp16 value. A scale of a block and its product are each rounded once.
std::vector<Range> RangesOfHalves() {
  std::vector<Range> ranges(1 << 16);
  for (size_t bits = 0; bits < ranges.size(); ++bits) {
    const float value = Fp16ToFloat(static_cast<uint16_t>(bits));
    const float slack = 0x1.8p-10F * std::abs(value) + 0x1p-17F;
    ranges[bits] = {value - slack, value + slack};
  }
  return ranges;
}

// Widens each entry's range to the middles between it and its neighbours.
void WidenToNeighbours(std::vector<uint16_t> palette, std::vector<Range>& ranges) {
  std::ranges::sort(palette, {}, [](uint16_t bits) {
    return std::isnan(Fp16ToFloat(bits)) ? HUGE_VALF : Fp16ToFloat(bits);
  });
  palette.erase(std::ranges::unique(palette).begin(), palette.end());
  const auto middle = [&](size_t i) {
    return (Fp16ToFloat(palette[i - 1]) + Fp16ToFloat(palette[i])) / 2;
  };
  const auto slack = [](float value) { return 0x1p-10F * std::abs(value) + 0x1p-24F; };
  for (size_t i = 0; i < palette.size(); ++i) {
    ranges[palette[i]] = {
        i == 0 ? -HUGE_VALF : middle(i) - slack(middle(i)),
        i + 1 == palette.size() ? HUGE_VALF : middle(i + 1) + slack(middle(i + 1))};
  }
}

// `source` is the same rows of floats, which start at the matrix's column `left` and row `top`.
Status CheckRows(const Tensor& stored, const Tensor& source, std::span<const Range> ranges,
                 int64_t left, int64_t top, int64_t band_elements, int threads) {
  const int64_t k = stored.dims()[1];
  const int64_t step = RoundUp(band_elements, k);
  return ParallelFor(CeilDiv(stored.element_count(), step), threads, [&](size_t band) -> Status {
    const auto first = static_cast<int64_t>(band) * step;
    const int64_t count = std::min(step, stored.element_count() - first);
    ABSL_ASSIGN_OR_RETURN(const auto actual, ReadElements<uint16_t>(stored, first, count));
    ABSL_ASSIGN_OR_RETURN(const auto expected, ReadElements<float>(source, first, count));
    for (int64_t i = 0; i < count; ++i) {
      if (expected[i] >= ranges[actual[i]].low && expected[i] <= ranges[actual[i]].high) continue;
      return CheckFailed("in column ", left + (first + i) / k, ", row ", top + (first + i) % k,
                         " is ", Fp16ToFloat(actual[i]), ", but the source has ", expected[i]);
    }
    return OkStatus();
  });
}

}  // namespace

std::vector<Tile> TilesOf(std::span<const Node* const> linears, const Ints& dims) {
  std::vector<Tile> tiles;
  int64_t top = 0;
  int64_t left = 0;
  for (const Node* linear : linears) {
    const Ints stored = mil::DimsOf(linear->input(1));
    if (top > 0 && stored[0] != tiles.back().n) return {};
    tiles.push_back({linear, top, stored[1], left, stored[0]});
    top += stored[1];
    if (top != dims[0]) continue;
    top = 0;
    left += stored[0];
  }
  return top == 0 && left == dims[1] ? tiles : std::vector<Tile>();
}

Tensor Assembled(std::span<const Tile> tiles) {
  const Ints dims = {tiles.back().left + tiles.back().n, tiles.back().top + tiles.back().k};
  std::vector<Tensor> bands;
  std::vector<Tensor> band;
  for (const Tile& tile : tiles) {
    band.push_back(*ElementsOf(*tile.linear->input(1)));
    if (tile.top + tile.k == dims[1]) bands.push_back(SideBySide(std::exchange(band, {})));
  }
  return Tensor::Concat(dims, bands);
}

Status CheckCalibratedWeights(std::span<const Tile> tiles, const Tensor& source,
                              const CalibrationRecord::Matrix& recorded, int threads) {
  constexpr int64_t kBlockSize = 32;
  const int64_t k = source.dims()[0];
  const int64_t n = source.dims()[1];
  const int64_t blocks = CeilDiv(k, kBlockSize);
  std::vector<Tensor> bands;
  std::vector<Tensor> band;
  std::vector<Tensor> scales;
  for (const Tile& tile : tiles) {
    const auto parts = mil::Compressed::Of(*tile.linear->input(1));
    if (!parts.palettes || !parts.scales ||
        !HaveSameBytes(*parts.palettes->constant(), EvenPalette()))
      return CheckFailed("it does not have a calibrated matrix's palette");
    if (tile.top == 0) scales.push_back(*parts.scales->constant());
    if (!HaveSameBytes(scales.back(), *parts.scales->constant()))
      return CheckFailed("its pieces have different scales");
    band.push_back(Unpacked(*parts.data->constant()));
    if (tile.top + tile.k < k) continue;
    if (k % kBlockSize != 0)
      band.push_back(Tensor::Filled(DType::kUint8, {tile.n, blocks * kBlockSize - k}, 0));
    bands.push_back(SideBySide(std::exchange(band, {})));
  }
  const Tensor quants = Packed(Tensor::Concat({n, blocks * kBlockSize}, bands), DType::kUint4);
  const QuantizedMatrix stored{
      k, n, kBlockSize, quants.Viewed(DType::kUint8, {n, blocks, kBlockSize / 2}),
      PickColumns(Tensor::Concat({n, 1}, scales), std::vector<int32_t>(blocks))};
  return CheckFingerprint(stored, source, std::vector<float>(n, 1), recorded, {kBlockSize, false},
                          threads);
}

// Normal weights lose about 0.006, 0.025 and 0.1 to palettes of 8, 6 and 4 bits, and 0.0002 to
// fp16. Outliers can raise that several times. A wrong layout loses 1.4.
WeightChange ChangeOfPalettes(int bits) {
  return {"weights", bits == 0 ? "fp16 explains" : StrCat(bits, " bits explain"),
          bits == 0   ? 0.002
          : bits >= 8 ? 0.04
          : bits >= 6 ? 0.15
                      : 0.5};
}

Status CheckWeights(std::span<const Tile> tiles, const Tensor& source, int threads) {
  // A source that is stored row by row is only cheap to read in wide bands.
  const int64_t band_elements = IsTransposed(source) ? kBandElements : 16 * kBandElements;
  for (auto [linear, top, k, left, n] : tiles) {
    Tensor columns = Transposed(Columns(RowRange(source, top, k), left, n));
    Tensor stored = *ElementsOf(*linear->input(1));
    const auto parts = mil::Compressed::Of(*linear->input(1));
    const std::optional<Tensor> palettes =
        parts.palettes ? parts.palettes->constant() : std::nullopt;
    // The palette then stands for the rows over their scales.
    if (palettes && parts.scales) {
      stored = Depalettized({*parts.data->constant(), *palettes});
      columns = RowsOver(CastFinite(columns, DType::kFloat16), *parts.scales->constant());
    }
    columns = CastFinite(columns, DType::kFloat32);
    const int64_t groups = palettes ? palettes->dims()[0] : 1;
    const int64_t rows = stored.dims()[0] / groups;
    static const std::vector<Range> of_halves = RangesOfHalves();
    std::vector<Range> ranges = of_halves;
    for (int64_t group = 0; group < groups; ++group, left += rows) {
      if (palettes) {
        const int64_t entries = palettes->element_count() / groups;
        ABSL_ASSIGN_OR_RETURN(auto palette,
                              ReadElements<uint16_t>(*palettes, group * entries, entries));
        WidenToNeighbours(std::move(palette), ranges);
      }
      ABSL_RETURN_IF_ERROR(CheckRows(Rows(stored, group * rows, rows),
                                     Rows(columns, group * rows, rows), ranges, left, top,
                                     band_elements, threads));
    }
  }
  return OkStatus();
}

}  // namespace npuc::coreml
