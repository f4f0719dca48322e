// Scalar conversions between float and the two 16-bit formats. Ties round to even.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace npuc {

inline constexpr float kLargestFp16 = 65504;

inline float Bf16ToFloat(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

inline uint16_t FloatToBf16(float value) {
  if (std::isnan(value)) return 0x7FC0;
  const auto bits = std::bit_cast<uint32_t>(value);
  return static_cast<uint16_t>((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}

inline float Fp16ToFloat(uint16_t bits) {
  const uint32_t sign = uint32_t{bits & 0x8000U} << 16;
  const uint32_t magnitude = uint32_t{bits & 0x7FFFU} << 13;
  if ((bits & 0x7C00) == 0x7C00) return std::bit_cast<float>(sign | 0x7F800000 | magnitude);
  // The product moves the exponent to float's bias, and normalizes subnormals on the way.
  return std::bit_cast<float>(sign | magnitude) * 0x1p112F;
}

inline uint16_t FloatToFp16(float value) {
  const uint32_t sign = (std::bit_cast<uint32_t>(value) >> 16) & 0x8000;
  const float magnitude = std::fabs(value);
  uint32_t bits = 0x7E00;
  if (magnitude >= 65520.0F) {
    bits = 0x7C00;
  } else if (magnitude >= 0x1p-14F) {
    const auto wide = std::bit_cast<uint32_t>(magnitude);
    bits = (wide - (112U << 23) + 0xFFF + ((wide >> 13) & 1)) >> 13;
  } else if (!std::isnan(value)) {
    bits = static_cast<uint32_t>(std::nearbyint(magnitude * 0x1p24F));
  }
  return static_cast<uint16_t>(sign | bits);
}

}  // namespace npuc
