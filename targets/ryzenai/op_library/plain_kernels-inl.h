// Multiplies one row by the GPU's copy of a matrix. Included once for each vector target.
//
// A vector of a column's bytes is a chunk: each 32-bit lane has 8 consecutive rows. Nibble j of all
// lanes is masked out where it stands, so it is 16^j too large. The activations make up for that,
// and are stored to match: nibble by nibble, then lane by lane.
#if defined(NPUC_PLAIN_KERNELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NPUC_PLAIN_KERNELS_INL_H
#undef NPUC_PLAIN_KERNELS_INL_H
#else
#define NPUC_PLAIN_KERNELS_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace npuc::ops::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using ChunkTag = hn::CappedTag<float, 16>;
constexpr size_t kChunkLanes = hn::MaxLanes(ChunkTag());
constexpr size_t kChunkRows = 8 * kChunkLanes;
// A spread chunk: 8 vectors of activations, one of their sums, and one that says which block each
// lane is in, counted from the block of the first lane.
constexpr size_t kSpreadChunk = 10 * kChunkLanes;

inline void WidenFp16(const uint16_t* from, size_t count, float* to) {
  size_t i = 0;
  // The emulation of the narrower targets does not keep infinities.
#if HWY_TARGET <= HWY_AVX2 || HWY_ARCH_ARM_A64
  const hn::Rebind<hwy::float16_t, ChunkTag> halves;
  for (; i + kChunkLanes <= count; i += kChunkLanes) {
    const auto bits = hn::LoadU(hn::RebindToUnsigned<decltype(halves)>(), from + i);
    hn::StoreU(hn::PromoteTo(ChunkTag(), hn::BitCast(halves, bits)), ChunkTag(), to + i);
  }
#endif
  for (; i < count; ++i) {
    uint16_t bits = 0;
    std::memcpy(&bits, reinterpret_cast<const uint8_t*>(from) + 2 * i, 2);
    to[i] = Fp16ToFloat(bits);
  }
}

inline size_t ChunkCount(const PlainMatrix& matrix) {
  return (matrix.blocks * matrix.block_size + kChunkRows - 1) / kChunkRows;
}

inline size_t SpreadSize(const PlainMatrix& matrix) { return ChunkCount(matrix) * kSpreadChunk; }

inline void SpreadRow(const PlainMatrix& matrix, const float* x, size_t depth, float* spread) {
  std::fill_n(spread, SpreadSize(matrix), 0.0F);
  for (size_t k = 0; k < depth; ++k) {
    float* lane = spread + k / kChunkRows * kSpreadChunk + k % kChunkRows / 8;
    const size_t nibble = k % 8;
    // The top nibble is shifted down rather than masked, or it would be taken for a sign.
    lane[nibble * kChunkLanes] = nibble == 7 ? x[k] : x[k] / static_cast<float>(1U << 4 * nibble);
    lane[8 * kChunkLanes] += x[k];
    if (nibble != 0) continue;
    const auto block =
        static_cast<int32_t>(k / matrix.block_size - (k - k % kChunkRows) / matrix.block_size);
    std::memcpy(lane + 9 * kChunkLanes, &block, 4);
  }
}

// Each lane's sum of activation times quant.
template <class V>
HWY_INLINE hn::Vec<ChunkTag> ChunkProducts(V bytes, const float* spread) {
  const ChunkTag d;
  const hn::RebindToSigned<ChunkTag> i;
  const auto words = hn::BitCast(i, bytes);
  const auto top = hn::ShiftRight<28>(hn::BitCast(hn::RebindToUnsigned<ChunkTag>(), words));
  auto sum = hn::Mul(hn::ConvertTo(d, hn::BitCast(i, top)), hn::LoadU(d, spread + 7 * kChunkLanes));
  HWY_UNROLL(7)
  for (size_t nibble = 0; nibble < 7; ++nibble) {
    const auto quants = hn::ConvertTo(d, hn::And(words, hn::Set(i, 15 << 4 * nibble)));
    sum = hn::MulAdd(quants, hn::LoadU(d, spread + nibble * kChunkLanes), sum);
  }
  return sum;
}

inline void MultiplyColumns(const PlainMatrix& matrix, const float* spread, size_t first,
                            size_t count, float* scratch, float* y) {
  const ChunkTag d;
  const hn::Repartition<uint8_t, ChunkTag> bytes;
  const size_t column_bytes = matrix.blocks * matrix.block_size / 2;
  const size_t zero_bytes = (matrix.blocks + 1) / 2;
  float* scales = scratch;
  float* zero_points = scratch + matrix.blocks + kChunkLanes;
  std::fill_n(scratch, 2 * (matrix.blocks + kChunkLanes), 0.0F);

  for (size_t column = first; column < first + count; ++column) {
    WidenFp16(reinterpret_cast<const uint16_t*>(matrix.scales) + column * matrix.blocks,
              matrix.blocks, scales);
    for (size_t pair = 0; pair < zero_bytes; ++pair) {
      const uint8_t both = matrix.zero_points[column * zero_bytes + pair];
      zero_points[2 * pair] = static_cast<float>(both & 15);
      zero_points[2 * pair + 1] = static_cast<float>(both >> 4);
    }

    const uint8_t* quants = matrix.quants + column * column_bytes;
    const float* chunk = spread;
    auto sum = hn::Zero(d);
    size_t block = 0;
    size_t into_block = 0;
    for (size_t done = 0; done < column_bytes; done += kChunkRows / 2, chunk += kSpreadChunk) {
      const bool is_whole = done + kChunkRows / 2 <= column_bytes;
      const auto products =
          ChunkProducts(is_whole ? hn::LoadU(bytes, quants + done)
                                 : hn::LoadN(bytes, quants + done, column_bytes - done),
                        chunk);
      const auto lanes = hn::IndicesFromVec(
          d, hn::BitCast(hn::RebindToSigned<ChunkTag>(), hn::LoadU(d, chunk + 9 * kChunkLanes)));
      const auto centred =
          hn::NegMulAdd(hn::TableLookupLanes(hn::LoadU(d, zero_points + block), lanes),
                        hn::LoadU(d, chunk + 8 * kChunkLanes), products);
      sum = hn::MulAdd(centred, hn::TableLookupLanes(hn::LoadU(d, scales + block), lanes), sum);
      for (into_block += kChunkRows; into_block >= matrix.block_size;
           into_block -= matrix.block_size)
        ++block;
    }
    y[column - first] = hn::ReduceSum(d, sum);
  }
}

}  // namespace npuc::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
