#include "weights/v1_int4.h"

#include <algorithm>
#include <cstring>

#include "weights/cast.h"
#include "weights/v1_int4_strip.h"

namespace npuc::v1_int4 {
namespace {

uint64_t StripBytes(KernelShape kernel, int64_t block_size) {
  const int64_t rows = TileRows(block_size);
  return (kernel.k / rows + 1) * 2 * TileBytes(rows);
}

// Reads columns [first, first + count) of a tensor with `width` bytes for each column. The rest of
// the strip is set to `padding`.
Status ReadColumns(const Tensor& tensor, int64_t width, int64_t first, int64_t count,
                   uint8_t padding, MutableBytes out) {
  std::ranges::fill(out.subspan(count * width), padding);
  return tensor.Read(first * width, out.first(count * width));
}

class Packed final : public Recipe {
 public:
  Packed(const QuantizedMatrix& matrix, KernelShape kernel)
      : matrix_(matrix),
        kernel_(kernel),
        zero_points_(matrix.zero_points.value_or(
            Tensor::Filled(DType::kUint8, {matrix.n, CeilDiv(matrix.blocks(), 2)}, kZeroPair))),
        scales_(CastFinite(matrix.scales, DType::kBfloat16)),
        bias_(CastFinite(matrix.bias.value_or(Tensor::Filled(DType::kFloat32, {matrix.n}, 0)),
                         DType::kBfloat16)) {}

  Status Read(uint64_t offset, MutableBytes out) const override {
    const uint64_t size = granule();
    while (!out.empty()) {
      const auto strip = static_cast<int64_t>(offset / size);
      const uint64_t count = std::min<uint64_t>(out.size(), size - offset % size);
      if (count == size) {
        NPUC_TRY(ReadStrip(strip, out.first(size)));
      } else {
        const Scratch whole(size);
        NPUC_TRY(ReadStrip(strip, whole.bytes()));
        std::memcpy(out.data(), whole.data() + offset % size, count);
      }
      offset += count;
      out = out.subspan(count);
    }
    return OkStatus();
  }

  std::string Describe() const override {
    return StrCat(kName, "(", kernel_.k, "x", kernel_.n, ", ", matrix_.quants.recipe().Describe(),
                  ")");
  }

  uint64_t granule() const override { return StripBytes(kernel_, matrix_.block_size); }

 private:
  Status ReadStrip(int64_t strip, MutableBytes out) const {
    const int64_t first = strip * kStripColumns;
    const int64_t count = std::min(kStripColumns, matrix_.n - first);
    if (count <= 0) {
      std::ranges::fill(out, 0);
      return OkStatus();
    }

    const int64_t blocks = matrix_.blocks();
    const int64_t quant_width = blocks * matrix_.block_size / 2;
    const int64_t zero_width = CeilDiv(blocks, 2);
    // Kept, since the allocator would hand this much back to the system after every strip.
    thread_local std::vector<uint8_t> quants;
    quants.resize(kStripColumns * quant_width);
    const Scratch zero_points(kStripColumns * zero_width);
    const Scratch scales(kStripColumns * blocks * 2);
    NPUC_TRY(ReadColumns(matrix_.quants, quant_width, first, count, kZeroPair, quants));
    NPUC_TRY(ReadColumns(zero_points_, zero_width, first, count, kZeroPair, zero_points.bytes()));
    NPUC_TRY(Within(ReadColumns(scales_, blocks * 2, first, count, 0, scales.bytes()), "scales"));

    const int64_t rows = TileRows(matrix_.block_size);
    const int64_t tile = TileBytes(rows);
    const Scratch bias(kStripColumns * 2);
    NPUC_TRY(Within(ReadColumns(bias_, 2, first, count, 0, bias.bytes()), "bias"));
    std::ranges::fill(out.first(2 * tile), 0);
    std::memcpy(out.data(), bias.data(), kTileColumns * 2);
    std::memcpy(out.data() + tile, bias.data() + kTileColumns * 2, kTileColumns * 2);

    TileStrip({.quants = quants.data(),
               .zero_points = zero_points.data(),
               .scales = reinterpret_cast<const uint16_t*>(scales.data()),
               .blocks = blocks,
               .block_size = matrix_.block_size},
              rows, out.data() + 2 * tile);
    std::ranges::fill(out.subspan((1 + blocks * matrix_.block_size / rows) * 2 * tile), 0);
    return OkStatus();
  }

  QuantizedMatrix matrix_;
  KernelShape kernel_;
  Tensor zero_points_;
  Tensor scales_;
  Tensor bias_;
};

}  // namespace

bool SupportsBlockSize(int64_t block_size) { return block_size % TileRows(block_size) == 0; }

KernelShape SmallestShape(int64_t k, int64_t n, int64_t block_size) {
  return {RoundUp(k, block_size), RoundUp(n, kStripColumns)};
}

uint64_t PackedSize(KernelShape kernel, int64_t block_size) {
  return kernel.n / kStripColumns * StripBytes(kernel, block_size);
}

Tensor Pack(const QuantizedMatrix& matrix, KernelShape kernel) {
  const auto size = static_cast<int64_t>(PackedSize(kernel, matrix.block_size));
  return {DType::kInt8, {size}, std::make_shared<Packed>(matrix, kernel)};
}

}  // namespace npuc::v1_int4
