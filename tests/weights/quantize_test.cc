#include "weights/quantize/quantize.h"

#include <random>

#include "tests/testing/testing.h"
#include "weights/formats/dequantize.h"
#include "weights/quantize/int8_rows.h"
#include "weights/views/matrix_views.h"

namespace npuc::testing {
namespace {

// Each column has a size of its own, from 2^-30 to 2^10.
Tensor Weights(int64_t k, int64_t n) {
  std::mt19937 random(k);
  std::normal_distribution<float> normal;
  std::vector<float> values(k * n);
  for (int64_t i = 0; i < k * n; ++i)
    values[i] = std::ldexp(normal(random), static_cast<int>(i % n % 41) - 30);
  return Tensor::FromFloats(DType::kFloat32, {k, n}, values);
}

std::string AllThatIsWritten(const Tensor& matrix, int64_t block_size) {
  const auto [quantized, error] = Quantize(matrix, {block_size}, DType::kFloat16);

  std::string bytes;
  for (const Tensor& part : {quantized.quants, quantized.scales, *quantized.zero_points})
    bytes += part.SmallBytes().value();
  return StrCat(bytes, std::bit_cast<uint64_t>(error().value()));
}

TEST_CASE("every vector target quantizes to the same bytes, and finds the same error") {
  const Tensor by_row = Weights(400, 600);
  const Tensor by_column = Transposed(Weights(600, 400));
  for (const int64_t block_size : kQuantizerBlockSizes) {
    for (const Tensor& matrix : {by_row, by_column}) {
      const std::string expected = AllThatIsWritten(matrix, block_size);
      ForEachVectorTarget([&] { CHECK((AllThatIsWritten(matrix, block_size) == expected)); });
    }
  }
}

TEST_CASE("every vector target rounds to the same int8, whichever part is read first") {
  // A column is no whole number of vectors, and the last band is short.
  const Tensor matrix = Transposed(Weights(700, 203));
  const auto written = [&](bool scales_first) {
    const auto [values, scales] = RoundRowsToInt8(Transposed(matrix), DType::kFloat32);
    if (scales_first) REQUIRE(scales.SmallBytes());
    const std::string bytes = values.SmallBytes().value();
    return bytes + scales.SmallBytes().value();
  };
  const auto error = [&] {
    const Quantization result = QuantizeToInt8(Weights(48, 90), DType::kFloat32, 16);
    REQUIRE(result.matrix.quants.SmallBytes());
    return result.error().value();
  };
  const std::string expected = written(false);
  const double expected_error = error();
  CHECK((0.002 < expected_error && expected_error < 0.01));
  ForEachVectorTarget([&] {
    CHECK((written(true) == expected));
    CHECK(error() == expected_error);
  });
}

TEST_CASE("important rows get smaller errors, however the matrix is stored") {
  constexpr int64_t kRows = 200;
  constexpr int64_t kColumns = 82;
  const Tensor by_row = Weights(kRows, kColumns);
  const Tensor by_column = Transposed(
      Tensor::FromBytes(DType::kFloat32, {kColumns, kRows}, *Transposed(by_row).SmallBytes()));
  std::vector<float> importance(kRows, 1);
  for (int64_t row = 3; row < kRows; row += 13) importance[row] = 100;
  const auto rounded = [](const Tensor& matrix, std::span<const float> weights) {
    return *Dequantized(Quantize(matrix, {32}, DType::kFloat32, weights).matrix, 4, {})
                .SmallFloats();
  };
  const auto loss = [&, exact = *by_row.SmallFloats()](const std::vector<float>& values) {
    double sum = 0;
    for (int64_t i = 0; i < std::ssize(values); ++i)
      sum += importance[i / kColumns] * std::pow(values[i] - exact[i], 2);
    return sum;
  };
  const std::vector<float> weighted = rounded(by_row, importance);
  CHECK(loss(weighted) < 0.7 * loss(rounded(by_row, {})));
  ForEachVectorTarget([&] { CHECK((rounded(by_column, importance) == weighted)); });
}

TEST_CASE("there is no error until the whole matrix has been quantized") {
  const auto [quantized, error] = Quantize(Weights(64, 600), {32}, DType::kFloat32);
  std::array<uint8_t, 1> byte{};
  REQUIRE(quantized.quants.Read(0, byte).ok());
  CHECK(!error());
  REQUIRE(quantized.quants.Read(quantized.quants.byte_size() - 1, byte).ok());
  CHECK(error() > 0.05);
}

}  // namespace
}  // namespace npuc::testing
