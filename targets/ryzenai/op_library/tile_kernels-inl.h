// Multiplies by the NPU's tiles. Included once for each vector target.
//
// A tile of T rows has four panels of 8 columns. A row of a panel is one 32-bit word of
// nibbles. Behind the panels come 32 zero points, packed alike, and 64 bytes on, 32 bf16 scales.
#if defined(NPUC_TILE_KERNELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NPUC_TILE_KERNELS_INL_H
#undef NPUC_TILE_KERNELS_INL_H
#else
#define NPUC_TILE_KERNELS_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace npuc::ops::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using PanelTag = hn::CappedTag<float, 8>;
using PanelVector = hn::Vec<PanelTag>;
constexpr size_t kPanelLanes = hn::MaxLanes(PanelTag());
constexpr size_t kRowsAtOnce = 6;
constexpr size_t kDepthAtOnce = 128;

// The columns from `column` on of the nibbles in a word, as signed numbers once `top_bits` are
// flipped. Flipping lowers an unsigned quant and its zero point by 8 each, which cancels.
HWY_INLINE PanelVector SignedNibbles(const uint8_t* word, size_t column, int32_t top_bits) {
  const hn::RebindToSigned<PanelTag> d;
  int32_t bits = 0;
  std::memcpy(&bits, word, 4);
  const auto shifts = hn::Sub(hn::Set(d, 28), hn::ShiftLeft<2>(hn::Iota(d, column % 8)));
  return hn::ConvertTo(PanelTag(),
                       hn::ShiftRight<28>(hn::Shl(hn::Set(d, bits ^ top_bits), shifts)));
}

HWY_INLINE PanelVector LoadBf16(const uint8_t* bytes) {
  const hn::Rebind<hwy::bfloat16_t, PanelTag> d;
  const auto raw = hn::LoadU(hn::Repartition<uint8_t, decltype(d)>(), bytes);
  return hn::PromoteTo(PanelTag(), hn::BitCast(d, raw));
}

class Tile {
 public:
  // Slot 0 has the bias.
  HWY_INLINE Tile(const TiledStrip& strip, size_t slot, size_t side)
      : rows_(strip.tile_rows),
        bytes_(strip.bytes +
               (strip.tiles_per_slot * slot + std::min(side, strip.tiles_per_slot - 1)) *
                   (16 * rows_ + 128)),
        top_bits_(strip.is_signed ? 0 : static_cast<int32_t>(0x88888888)) {}

  HWY_INLINE PanelVector Bias(size_t column) const { return LoadBf16(bytes_ + 2 * column); }
  HWY_INLINE PanelVector Quants(size_t row, size_t column) const {
    return SignedNibbles(bytes_ + (column / 8 * rows_ + row) * 4, column, top_bits_);
  }
  HWY_INLINE PanelVector ZeroPoints(size_t column) const {
    return SignedNibbles(bytes_ + 16 * rows_ + column / 8 * 4, column, top_bits_);
  }
  HWY_INLINE PanelVector Scales(size_t column) const {
    return LoadBf16(bytes_ + 16 * rows_ + 64 + 2 * column);
  }

 private:
  size_t rows_;
  const uint8_t* bytes_;
  int32_t top_bits_;
};

// For one row, dequantizing first would not pay: y += scale * (x . quants - zero point * sum(x)).
HWY_INLINE void MultiplyOneRow(const TiledStrip& strip, const float* x, float* y) {
  constexpr size_t kVectors = 32 / kPanelLanes;
  const PanelTag d;
  for (size_t top = 0; top < strip.depth; top += strip.tile_rows) {
    const size_t rows = std::min(strip.tile_rows, strip.depth - top);
    for (size_t side = 0; side < 2; ++side) {
      const Tile tile(strip, strip.first_slot + top / strip.tile_rows, side);
      PanelVector sums[kVectors];
      for (PanelVector& sum : sums) sum = hn::Zero(d);
      PanelVector total = hn::Zero(d);
      for (size_t row = 0; row < rows; ++row) {
        const PanelVector factor = hn::Set(d, x[top + row]);
        total = hn::Add(total, factor);
        HWY_UNROLL(8)
        for (size_t i = 0; i < kVectors; ++i) {
          sums[i] = hn::MulAdd(tile.Quants(row, i * kPanelLanes), factor, sums[i]);
        }
      }
      HWY_UNROLL(8)
      for (size_t i = 0; i < kVectors; ++i) {
        float* out = y + 32 * side + i * kPanelLanes;
        const PanelVector centred = hn::NegMulAdd(tile.ZeroPoints(i * kPanelLanes), total, sums[i]);
        hn::StoreU(hn::MulAdd(centred, tile.Scales(i * kPanelLanes), hn::LoadU(d, out)), d, out);
      }
    }
  }
}

// weights[depth][64] = the strip's rows from `top` on.
HWY_INLINE void Dequantize(const TiledStrip& strip, size_t top, size_t depth, float* weights) {
  for (size_t done = 0; done < depth; done += strip.tile_rows) {
    for (size_t column = 0; column < kStripWidth; column += kPanelLanes) {
      const Tile tile(strip, strip.first_slot + (top + done) / strip.tile_rows, column / 32);
      const PanelVector zero_points = tile.ZeroPoints(column % 32);
      const PanelVector scales = tile.Scales(column % 32);
      for (size_t row = 0; row < strip.tile_rows; ++row) {
        hn::Store(hn::Mul(hn::Sub(tile.Quants(row, column % 32), zero_points), scales), PanelTag(),
                  weights + (done + row) * kStripWidth + column);
      }
    }
  }
}

// y[kRows][64] += x[kRows][depth] * weights, two vectors of columns at a time.
template <size_t kRows>
HWY_INLINE void Accumulate(const float* x, size_t stride, const float* weights, size_t depth,
                           float* y) {
  const hn::CappedTag<float, 16> d;
  constexpr size_t kLanes = hn::MaxLanes(d);
  for (size_t column = 0; column < kStripWidth; column += 2 * kLanes) {
    hn::Vec<decltype(d)> sums[kRows][2];
    HWY_UNROLL(6)
    for (size_t row = 0; row < kRows; ++row) sums[row][0] = sums[row][1] = hn::Zero(d);
    for (size_t k = 0; k < depth; ++k) {
      const auto left = hn::Load(d, weights + k * kStripWidth + column);
      const auto right = hn::Load(d, weights + k * kStripWidth + column + kLanes);
      HWY_UNROLL(6)
      for (size_t row = 0; row < kRows; ++row) {
        const auto factor = hn::Set(d, x[row * stride + k]);
        sums[row][0] = hn::MulAdd(factor, left, sums[row][0]);
        sums[row][1] = hn::MulAdd(factor, right, sums[row][1]);
      }
    }
    HWY_UNROLL(6)
    for (size_t row = 0; row < kRows; ++row) {
      float* out = y + row * kStripWidth + column;
      hn::StoreU(hn::Add(sums[row][0], hn::LoadU(d, out)), d, out);
      hn::StoreU(hn::Add(sums[row][1], hn::LoadU(d, out + kLanes)), d, out + kLanes);
    }
  }
}

inline void MultiplyStrip(const TiledStrip& strip, const float* x, size_t rows, float* y) {
  for (size_t column = 0; column < kStripWidth; column += kPanelLanes) {
    const PanelVector bias = Tile(strip, 0, column / 32).Bias(column % 32);
    for (size_t row = 0; row < rows; ++row) {
      hn::StoreU(bias, PanelTag(), y + row * kStripWidth + column);
    }
  }
  if (rows == 1) return MultiplyOneRow(strip, x, y);

  HWY_ALIGN_MAX float weights[kDepthAtOnce * kStripWidth];
  for (size_t top = 0; top < strip.depth; top += kDepthAtOnce) {
    const size_t depth = std::min(kDepthAtOnce, strip.depth - top);
    Dequantize(strip, top, depth, weights);
    for (size_t row = 0; row < rows;) {
      const float* in = x + row * strip.depth + top;
      float* out = y + row * kStripWidth;
      if (rows - row >= kRowsAtOnce) {
        Accumulate<kRowsAtOnce>(in, strip.depth, weights, depth, out);
        row += kRowsAtOnce;
      } else if (rows - row >= 2) {
        Accumulate<2>(in, strip.depth, weights, depth, out);
        row += 2;
      } else {
        Accumulate<1>(in, strip.depth, weights, depth, out);
        row += 1;
      }
    }
  }
}

}  // namespace npuc::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
