#include "weights/formats/dequantize.h"

#include <catch2/generators/catch_generators.hpp>

#include <cmath>
#include <numeric>

#include "tests/testing/testing.h"
#include "weights/formats/codebooks.h"
#include "weights/views/bit_fields.h"
#include "weights/views/rows.h"

namespace npuc::testing {
namespace {

TEST_CASE("FP8 has the limits of its specification") {
  CHECK(E4m3()[0x01] == 0x1p-9F);
  CHECK(E4m3()[0x38] == 1);
  CHECK(E4m3()[0xFE] == -448);
  CHECK(std::isnan(E4m3()[0x7F]));
  CHECK(E5m2()[0x7B] == 57344);
  CHECK(E8m0()[0] == 0x1p-127F);
}

TEST_CASE("Any range of a matrix in ragged tiles has its own tiles' scales") {
  static constexpr int64_t kRows = 300;
  static constexpr int64_t kColumns = 500;
  const auto [height, width] =
      GENERATE(std::pair<int64_t, int64_t>{128, 128}, std::pair<int64_t, int64_t>{1, 17},
               std::pair<int64_t, int64_t>{kRows, 1});
  const int64_t across = CeilDiv(kColumns, width);
  std::vector<float> scales(CeilDiv(kRows, height) * across);
  std::iota(scales.begin(), scales.end(), 1.0F);
  std::string bytes(kRows * kColumns, 0);
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(i % 251);
  const Tensor matrix = DequantizedTiles(
      Tensor::FromBytes(DType::kInt8, {kRows, kColumns}, bytes),
      Tensor::FromFloats(DType::kFloat32, {CeilDiv(kRows, height), across}, scales), std::nullopt,
      height, width);

  const int64_t first = GENERATE(0, 499, 63'999);
  const int64_t count = GENERATE(1, 2, 80'000);
  std::vector<float> expected;
  for (int64_t i = first; i < first + count; ++i) {
    expected.push_back(static_cast<float>(static_cast<int8_t>(bytes[i])) *
                       scales[i / kColumns / height * across + i % kColumns / width]);
  }
  CHECK(ReadElements<float>(matrix, first, count).value() == expected);
}

TEST_CASE("Adding one to the fields of a word undoes GPTQ's subtraction from the whole word") {
  constexpr uint32_t kLowered = 0x07000500U - 0x01010101U;
  const std::string word(reinterpret_cast<const char*>(&kLowered), sizeof(kLowered));
  const Tensor fields = FieldsOfWords(Tensor::FromBytes(DType::kInt32, {1, 1}, word), 8, 4, true);
  CHECK(ReadElements<uint8_t>(fields, 0, 4).value() == std::vector<uint8_t>{0, 5, 0, 7});
}

}  // namespace
}  // namespace npuc::testing
