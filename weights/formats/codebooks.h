// Formats whose elements are indices into a table of values: small floats, and bitsandbytes' NF4.
#pragma once

#include <array>

#include "ir/tensor.h"

namespace npuc {

// The value of each code. FP4 is E2M1, and E8M0 is a bare exponent.
inline constexpr std::array<float, 16> kE2m1 = {0, 0.5,  1,  1.5,  2,  3,  4,  6,
                                                0, -0.5, -1, -1.5, -2, -3, -4, -6};
using ByteCodebook = std::array<float, 256>;
const ByteCodebook& E4m3();
const ByteCodebook& E5m2();
const ByteCodebook& E8m0();

// The values of a tensor of byte codes, lazily, as fp32 of the same shape.
Tensor LookedUp(const Tensor& codes, const ByteCodebook& codebook);

// The same for int8 or uint8, whose codes stand for themselves.
Tensor IntegersAsFloats(const Tensor& integers);

// The same for two codes in each byte. The result has the shape `dims`.
enum class FirstNibble : uint8_t { kLow, kHigh };
Tensor LookedUp(const Tensor& pairs, std::span<const float, 16> codebook, FirstNibble first,
                Tensor::Dims dims);

}  // namespace npuc
