// Scalar conversions between float and the bit patterns of fp16 and bf16. Ties round to even,
// overflow gives infinity, and a NaN stays a NaN.
//
// The operator library includes this file and links only libc, so all of it must be inline.
#pragma once

#include <hwy/base.h>
#include <onnxruntime_float16.h>

#include <bit>
#include <cmath>
#include <cstdint>

namespace npuc {

inline constexpr float kLargestFp16 = 65504;

namespace internal {

// ONNX Runtime's fp16 conversions, which it offers to subclasses. Highway's and the compiler's
// call into libgcc on baseline x86-64, and take four times as long or more.
struct Fp16 : onnxruntime_float16::Float16Impl<Fp16> {
  explicit Fp16(uint16_t bits) { val = bits; }
  using Float16Impl::ToFloatImpl;
  using Float16Impl::ToUint16Impl;
};

}  // namespace internal

inline float Bf16ToFloat(uint16_t bits) {
  return hwy::F32FromBF16(hwy::bfloat16_t::FromBits(bits));
}

inline uint16_t FloatToBf16(float value) {
  return std::bit_cast<uint16_t>(hwy::BF16FromF32(value));
}

inline float Fp16ToFloat(uint16_t bits) { return internal::Fp16(bits).ToFloatImpl(); }

inline uint16_t FloatToFp16(float value) { return internal::Fp16::ToUint16Impl(value); }

}  // namespace npuc
