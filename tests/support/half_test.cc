#include "support/half.h"

#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

// Counts the wrong results at every finite value of a format, and on both sides of every tie. The
// last tie, between the largest value and the next power of two, rounds to infinity.
int WrongRoundings(float (*widen)(uint16_t), uint16_t (*narrow)(float), uint16_t infinity) {
  int wrong = 0;
  for (uint16_t bits = 0; bits < infinity; ++bits) {
    const float value = widen(bits);
    const float step = bits + 1 < infinity ? widen(bits + 1) - value : value - widen(bits - 1);
    const float tie = value + step / 2;
    const std::pair<float, int> cases[] = {{value, bits},
                                           {std::nextafter(tie, 0.0F), bits},
                                           {tie, bits + bits % 2},
                                           {std::nextafter(tie, INFINITY), bits + 1}};
    for (const auto& [input, expected] : cases) {
      if (narrow(input) != expected || narrow(-input) != (expected | 0x8000)) ++wrong;
    }
  }
  return wrong;
}

TEST_CASE("half floats round to nearest, with ties to even") {
  CHECK(WrongRoundings(Fp16ToFloat, FloatToFp16, 0x7C00) == 0);
  CHECK(WrongRoundings(Bf16ToFloat, FloatToBf16, 0x7F80) == 0);
}

TEST_CASE("half floats keep subnormals, infinity and NaN") {
  CHECK(Fp16ToFloat(1) == 0x1p-24F);
  CHECK(Fp16ToFloat(0x7BFF) == kLargestFp16);
  CHECK(Bf16ToFloat(1) == 0x1p-133F);
  CHECK(Fp16ToFloat(FloatToFp16(-INFINITY)) == -INFINITY);
  CHECK(Bf16ToFloat(FloatToBf16(-INFINITY)) == -INFINITY);
  // Dropping the low bits of the second NaN would give infinity, and rounding the third zero.
  for (const uint32_t nan : {0x7FC00000U, 0x7F800001U, 0xFFFFFFFFU}) {
    CHECK(std::isnan(Fp16ToFloat(FloatToFp16(std::bit_cast<float>(nan)))));
    CHECK(std::isnan(Bf16ToFloat(FloatToBf16(std::bit_cast<float>(nan)))));
  }
}

}  // namespace
}  // namespace npuc::testing
