// ONNX keeps each column apart and pairs nibbles along K. A tile keeps the 8 columns of a panel
// together and pairs nibbles along N. So tiling is a transposition of 8 x 32 nibbles at a time:
// one round of masks and shifts, then three rounds of interleaving.
#include "weights/v1_int4_strip.h"

#include <cstring>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weights/v1_int4_strip.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace npuc::v1_int4::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// 16 bytes of a column are a run of 32 rows, which makes 128 bytes of a panel.
constexpr int64_t kRunBytes = 16;
constexpr int64_t kPanelRunBytes = 128;
constexpr int64_t kPanelColumns = 8;

// Interleaves lanes of type Lane within each 128-bit block.
template <typename Lane, class D, class V>
HWY_INLINE void Zip(D d, V a, V b, V& lower, V& upper) {
  const hn::Repartition<Lane, D> lanes;
  lower = hn::BitCast(d, hn::InterleaveLower(lanes, hn::BitCast(lanes, a), hn::BitCast(lanes, b)));
  upper = hn::BitCast(d, hn::InterleaveUpper(lanes, hn::BitCast(lanes, a), hn::BitCast(lanes, b)));
}

// Joins the nibbles of two neighbouring columns: a byte for each row, in the order of the rows.
template <class D, class V>
HWY_INLINE void PairColumns(D d, const uint8_t* left, int64_t stride, V& lower, V& upper) {
  const hn::Repartition<uint16_t, D> words;
  const V low_nibbles = hn::Set(d, 0x0F);
  const V a = hn::Xor(hn::LoadU(d, left), hn::Set(d, kZeroPair));
  const V b = hn::Xor(hn::LoadU(d, left + stride), hn::Set(d, kZeroPair));
  // Swaps a's high nibbles with b's low ones.
  const V a_high = hn::BitCast(d, hn::ShiftRight<4>(hn::BitCast(words, a)));
  const V delta = hn::And(hn::Xor(a_high, b), low_nibbles);
  const V even_rows = hn::Xor(a, hn::BitCast(d, hn::ShiftLeft<4>(hn::BitCast(words, delta))));
  Zip<uint8_t>(d, even_rows, hn::Xor(b, delta), lower, upper);
}

// Block 0 of the two vectors goes to `first`; block 1, if there is one, to `second`.
template <class D, class V>
HWY_INLINE void StoreBlocks(D d, V a, V b, uint8_t* first, [[maybe_unused]] uint8_t* second) {
  if constexpr (HWY_MAX_LANES_D(D) == kRunBytes) {
    hn::StoreU(a, d, first);
    hn::StoreU(b, d, first + kRunBytes);
  } else {
    hn::StoreU(hn::ConcatLowerLower(d, b, a), d, first);
    hn::StoreU(hn::ConcatUpperUpper(d, b, a), d, second);
  }
}

// 16 rows of the four column pairs become 64 bytes of a panel.
template <class D, class V>
HWY_INLINE void StoreRows(D d, V p0, V p1, V p2, V p3, uint8_t* first, uint8_t* second) {
  // NOLINTNEXTLINE(readability-isolate-declaration)
  V left_top, left_bottom, right_top, right_bottom, a, b;
  Zip<uint8_t>(d, p0, p1, left_top, left_bottom);
  Zip<uint8_t>(d, p2, p3, right_top, right_bottom);
  Zip<uint16_t>(d, left_top, right_top, a, b);
  StoreBlocks(d, a, b, first, second);
  Zip<uint16_t>(d, left_bottom, right_bottom, a, b);
  StoreBlocks(d, a, b, first + 32, second + 32);
}

// Transposes one run of a panel for each 128-bit block of a vector.
template <class D>
HWY_INLINE void TransposeRuns(D d, const uint8_t* from, int64_t stride, uint8_t* first,
                              uint8_t* second) {
  hn::Vec<D> l0, l1, l2, l3, u0, u1, u2, u3;  // NOLINT(readability-isolate-declaration)
  PairColumns(d, from, stride, l0, u0);
  PairColumns(d, from + 2 * stride, stride, l1, u1);
  PairColumns(d, from + 4 * stride, stride, l2, u2);
  PairColumns(d, from + 6 * stride, stride, l3, u3);
  StoreRows(d, l0, l1, l2, l3, first, second);
  StoreRows(d, u0, u1, u2, u3, first + 64, second + 64);
}

template <int64_t kRows>
HWY_INLINE void TileQuants(const Strip& strip, uint8_t* out) {
  constexpr int64_t kRunsPerTile = kRows / 32;
  const int64_t stride = strip.blocks * strip.block_size / 2;
  const int64_t runs = stride / kRunBytes;
  for (int64_t panel = 0; panel < kStripColumns / kPanelColumns; ++panel) {
    const uint8_t* from = strip.quants + panel * kPanelColumns * stride;
    uint8_t* const base = out + panel / 4 * TileBytes(kRows) + panel % 4 * 4 * kRows;
    const auto target = [base](int64_t run) {
      return base + run / kRunsPerTile * 2 * TileBytes(kRows) + run % kRunsPerTile * kPanelRunBytes;
    };
    int64_t run = 0;
#if HWY_MAX_BYTES >= 32 && !HWY_HAVE_SCALABLE
    for (; run + 2 <= runs; run += 2) {
      TransposeRuns(hn::FixedTag<uint8_t, 32>(), from + run * kRunBytes, stride, target(run),
                    target(run + 1));
    }
#endif
    for (; run < runs; ++run) {
      TransposeRuns(hn::Full128<uint8_t>(), from + run * kRunBytes, stride, target(run),
                    target(run));
    }
  }
}

// Writes the 128 bytes behind a tile's quants: zero points, a gap, and scales.
HWY_INLINE void WriteTrailer(const Strip& strip, int64_t first_column, int64_t block,
                             uint8_t* HWY_RESTRICT out) {
  const int64_t zero_stride = (strip.blocks + 1) / 2;
  const int64_t scale_stride = strip.blocks;
  const uint8_t* zeros = strip.zero_points + first_column * zero_stride + block / 2;
  const uint16_t* scales = strip.scales + first_column * scale_stride + block;
  const int64_t shift = block % 2 * 4;
  for (int64_t pair = 0; pair < kTileColumns / 2; ++pair) {
    const int left = zeros[2 * pair * zero_stride] >> shift & 0x0F;
    const int right = zeros[(2 * pair + 1) * zero_stride] >> shift & 0x0F;
    out[pair] = static_cast<uint8_t>((left | right << 4) ^ kZeroPair);
  }
  std::memset(out + 16, 0, 48);
  for (int64_t column = 0; column < kTileColumns; ++column) {
    std::memcpy(out + 64 + 2 * column, scales + column * scale_stride, 2);
  }
}

void TileStripImpl(const Strip& strip, int64_t rows, uint8_t* out) {
  if (rows == 32) {
    TileQuants<32>(strip, out);
  } else {
    TileQuants<128>(strip, out);
  }
  uint8_t* trailer = out + 16 * rows;
  for (int64_t block = 0; block < strip.blocks; ++block) {
    for (int64_t row = 0; row < strip.block_size; row += rows) {
      WriteTrailer(strip, 0, block, trailer);
      WriteTrailer(strip, kTileColumns, block, trailer + TileBytes(rows));
      trailer += 2 * TileBytes(rows);
    }
  }
}

}  // namespace
}  // namespace npuc::v1_int4::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuc::v1_int4 {

HWY_EXPORT(TileStripImpl);

void TileStrip(const Strip& strip, int64_t rows, uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(TileStripImpl)(strip, rows, out);
}

}  // namespace npuc::v1_int4
#endif  // HWY_ONCE
