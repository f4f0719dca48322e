#include "targets/ryzenai/op_library/matrix.h"

#include <algorithm>
#include <array>

#include "support/bytes.h"
#include "targets/ryzenai/op_library/vector_kernels.h"

namespace npuc::ops {

Matrix::Matrix(Sizes sizes, bool is_v2)
    : is_v2_(is_v2),
      k_(sizes.k),
      n_(sizes.n),
      block_size_(sizes.block_size),
      padded_k_(sizes.padded_k),
      padded_n_(sizes.padded_n) {
  for (const size_t size : {k_, n_, block_size_, padded_k_, padded_n_}) {
    Require(size > 0 && size <= size_t{1} << 25, "a matrix has an impossible size");
  }
  Require(is_v2 ? block_size_ == tile_rows() : block_size_ % tile_rows() == 0,
          "the NPU has no kernel for its block size");
  Require(padded_k_ >= k_ && padded_n_ >= n_ && padded_k_ % tile_rows() == 0 &&
              (padded_n_ % kStripWidth == 0 || (is_v2 && padded_n_ == 32)),
          "a matrix is not padded to whole tiles");
}

Matrix Matrix::Of(const NodeInfo& node, const std::string& prefix) {
  Require(node.Int(prefix + "bits", 4) == 4, "the NPU takes only 4-bit weights");
  const int64_t k = node.Int(prefix + "K");
  const int64_t n = node.Int(prefix + "N");
  const int64_t block_size = node.Int(prefix + "block_size");
  // In v2, only a lone matmul, whose attributes have no prefix, is told its padded shape.
  if (node.is_v2() && !prefix.empty()) return Matrix({k, n, block_size, k, n}, true);
  return Matrix({k, n, block_size, node.Int(prefix + "real_K", k), node.Int(prefix + "real_N", n)},
                node.is_v2());
}

Rows Matrix::MultiplyPacked(const Call& call, const Rows& x, Bytes blob) const {
  Require(x.width() == k_, "its input is not K wide");
  Require(blob.size() == packed_size(), "a packed blob does not have the size of its kernel");
  Rows y(x.count(), n_);
  const size_t strips = CeilDiv(n_, kStripWidth);
  call.ParallelFor(strips * CeilDiv(x.count(), kMostRows), [&](size_t task) {
    const size_t column = task % strips * kStripWidth;
    const size_t top = task / strips * kMostRows;
    const size_t rows = std::min(kMostRows, x.count() - top);
    std::array<float, kMostRows * kStripWidth> block;
    const TiledStrip strip{.bytes = blob.data() + task % strips * 2 * column_size(),
                           .tile_rows = tile_rows(),
                           .depth = k_,
                           .first_slot = first_slot(),
                           .tiles_per_slot = std::min<size_t>(padded_n_ / 32, 2),
                           .is_signed = !is_v2_};
    Kernels().multiply_strip(strip, x[top], rows, block.data());
    for (size_t row = 0; row < rows; ++row) {
      std::copy_n(&block[row * kStripWidth], std::min(kStripWidth, n_ - column),
                  y[top + row] + column);
    }
  });
  return y;
}

Rows Matrix::MultiplyPlain(const Call& call, const Rows& x, Bytes quants, Bytes scales,
                           Bytes zero_points, Bytes bias) const {
  const size_t blocks = CeilDiv(k_, block_size_);
  Require(x.width() == k_, "its input is not K wide");
  Require(quants.size() == n_ * blocks * block_size_ / 2 && scales.size() == n_ * blocks * 2 &&
              zero_points.size() == n_ * CeilDiv(blocks, 2) &&
              (bias.empty() || bias.size() == n_ * 2),
          "the GPU's copy of a matrix does not have the size that its attributes say");
  const PlainMatrix matrix{quants.data(), scales.data(), zero_points.data(), blocks, block_size_};
  const VectorKernels& kernels = Kernels();

  constexpr size_t kColumnsPerTask = 128;
  const size_t tasks = CeilDiv(n_, kColumnsPerTask);
  Rows spread(x.count(), kernels.spread_size(matrix));
  Rows scratch(tasks, 2 * blocks + 64);
  Rows y(x.count(), n_);
  for (size_t row = 0; row < x.count(); ++row) kernels.spread_row(matrix, x[row], k_, spread[row]);
  call.ParallelFor(tasks, [&](size_t task) {
    const size_t first = task * kColumnsPerTask;
    for (size_t row = 0; row < x.count(); ++row) {
      kernels.multiply_columns(matrix, spread[row], first, std::min(kColumnsPerTask, n_ - first),
                               scratch[task], y[row] + first);
    }
  });

  std::vector<float> addend(bias.size() / 2);
  kernels.widen_fp16(reinterpret_cast<const uint16_t*>(bias.data()), addend.size(), addend.data());
  for (size_t row = 0; row < x.count(); ++row) {
    std::transform(addend.begin(), addend.end(), y[row], y[row], std::plus());
  }
  return y;
}

}  // namespace npuc::ops
