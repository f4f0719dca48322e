#include "exec/half_product.h"

#include "support/half.h"
#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

TEST_CASE("a product with an fp16 matrix is right for sizes that are no whole tiles") {
  constexpr int64_t kM = 7;
  constexpr int64_t kK = 37;
  constexpr int64_t kN = 11;
  // Small integers make every order of the sums exact.
  std::vector<float> x;
  std::vector<uint16_t> w;
  std::vector<float> bias;
  for (int i = 0; i < kM * kK; ++i) x.push_back(static_cast<float>(i * i % 13 - 6));
  for (int i = 0; i < kN * kK; ++i) w.push_back(FloatToFp16(static_cast<float>(i * i % 17 - 8)));
  for (int i = 0; i < kN; ++i) bias.push_back(static_cast<float>(i));
  std::vector<float> expected;
  for (int64_t i = 0; i < kM * kN; ++i) {
    float& sum = expected.emplace_back(bias[i % kN]);
    for (int64_t j = 0; j < kK; ++j) sum += x[i / kN * kK + j] * Fp16ToFloat(w[i % kN * kK + j]);
  }
  ForEachVectorTarget([&] {
    std::vector<float> y(kM * kN);
    const HalfProduct product{kM, kK, kN, x.data(), w.data(), bias.data(), y.data()};
    product.Compute(0, 5);
    product.Compute(5, kN - 5);
    CHECK(y == expected);
  });
}

}  // namespace
}  // namespace npuc::testing
