#include "calibrate/solve/matrix_file.h"

#include "calibrate/solve/weight_band.h"
#include "support/half.h"
#include "support/parallel.h"

namespace npuc {
namespace {

constexpr int64_t kBandColumns = 2 * kPanelColumns;

// The columns as MatMulNBits stores them: quants, bf16 scales and zero points.
using Packed = std::array<std::vector<uint8_t>, 3>;

void PutNibble(float value, int64_t index, uint8_t* pairs) {
  pairs[index / 2] |= static_cast<int>(value) << index % 2 * 4;
}

Packed Pack(const RoundedColumns& rounded, int64_t columns, int64_t block_size) {
  const int64_t blocks = rounded.scales.rows();
  const int64_t zero_width = CeilDiv(blocks, 2);
  std::vector<uint8_t> quants(columns * blocks * block_size / 2);
  std::vector<uint16_t> scales(columns * blocks);
  std::vector<uint8_t> zero_points(columns * zero_width);
  for (int64_t block = 0; block < blocks; ++block) {
    for (int64_t column = 0; column < columns; ++column) {
      const float zero = rounded.zero_points[block][column];
      scales[column * blocks + block] = FloatToBf16(rounded.scales[block][column]);
      PutNibble(zero, block, &zero_points[column * zero_width]);
      for (int64_t row = block * block_size; row < (block + 1) * block_size; ++row) {
        const float step = row < rounded.steps.rows() ? rounded.steps[row][column] : 0;
        PutNibble(step + zero, row, &quants[column * blocks * block_size / 2]);
      }
    }
  }
  const Bytes scale_bytes = WritableBytes(scales);
  return {std::move(quants), {scale_bytes.begin(), scale_bytes.end()}, std::move(zero_points)};
}

}  // namespace

StatusOr<QuantizedMatrix> MatrixFile::Add(const Tensor& source, const Solver& solver,
                                          std::span<const float> factors, int threads) {
  const BlockFormat format = solver.format();
  const int64_t k = source.dims()[0];
  const int64_t n = source.dims()[1];
  const int64_t blocks = CeilDiv(k, format.size);
  std::vector<uint64_t> offsets;
  const auto reserve = [&](DType dtype, Tensor::Dims dims) {
    Tensor tensor = Tensor::FromFile(dtype, std::move(dims), file_, offsets.emplace_back(end_));
    end_ += tensor.byte_size();
    return tensor;
  };
  QuantizedMatrix matrix{.k = k,
                         .n = n,
                         .block_size = format.size,
                         .quants = reserve(DType::kUint8, {n, blocks, format.size / 2}),
                         .scales = reserve(DType::kBfloat16, {n, blocks})};
  if (!format.is_symmetric) matrix.zero_points = reserve(DType::kUint8, {n, CeilDiv(blocks, 2)});

  ABSL_RETURN_IF_ERROR(ParallelFor(CeilDiv(n, kBandColumns), threads, [&](size_t index) -> Status {
    const auto left = static_cast<int64_t>(index) * kBandColumns;
    const int64_t columns = std::min(kBandColumns, n - left);
    ABSL_ASSIGN_OR_RETURN(const WeightBand band, WeightBand::Read(source, left, columns));
    Matrix weights(k, RoundUp(columns, kBlockGroup));
    for (int64_t row = 0; row < k; ++row) {
      for (int64_t column = 0; column < columns; ++column)
        weights[row][column] = band.at(row, column);
    }
    const Packed parts = Pack(solver.Round(weights.view(), factors), columns, format.size);
    for (size_t i = 0; i < offsets.size(); ++i)
      ABSL_RETURN_IF_ERROR(file_->WriteAt(offsets[i] + parts[i].size() / columns * left, parts[i]));
    return OkStatus();
  }));
  return matrix;
}

}  // namespace npuc
