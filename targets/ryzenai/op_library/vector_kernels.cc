#include "targets/ryzenai/op_library/vector_kernels.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "support/half.h"

// Highway's own dispatch lives in libhwy, which this library cannot depend on. So it is built for
// few targets, and Kernels() chooses among them.
// clang-format off
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "targets/ryzenai/op_library/vector_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "targets/ryzenai/op_library/plain_kernels-inl.h"
#include "targets/ryzenai/op_library/tile_kernels-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace npuc::ops::HWY_NAMESPACE {
namespace {

void Score(const float* query, const float* keys, size_t count, size_t size, float* scores) {
  const hn::ScalableTag<float> d;
  for (size_t key = 0; key < count; ++key, keys += size) {
    auto sum = hn::Zero(d);
    size_t i = 0;
    for (; i + hn::Lanes(d) <= size; i += hn::Lanes(d)) {
      sum = hn::MulAdd(hn::LoadU(d, query + i), hn::LoadU(d, keys + i), sum);
    }
    scores[key] = hn::ReduceSum(d, sum);
    for (; i < size; ++i) scores[key] += query[i] * keys[i];
  }
}

void Blend(const float* weights, const float* values, size_t count, size_t size, float* out) {
  const hn::ScalableTag<float> d;
  std::fill_n(out, size, 0.0F);
  for (size_t value = 0; value < count; ++value, values += size) {
    const auto weight = hn::Set(d, weights[value]);
    size_t i = 0;
    for (; i + hn::Lanes(d) <= size; i += hn::Lanes(d)) {
      hn::StoreU(hn::MulAdd(weight, hn::LoadU(d, values + i), hn::LoadU(d, out + i)), d, out + i);
    }
    for (; i < size; ++i) out[i] += weights[value] * values[i];
  }
}

[[maybe_unused]] const VectorKernels* Table() {
  static constexpr VectorKernels kTable{MultiplyStrip, SpreadSize, SpreadRow, MultiplyColumns,
                                        WidenFp16,     Score,      Blend};
  return &kTable;
}

}  // namespace
}  // namespace npuc::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#if HWY_ARCH_X86
#include <cpuid.h>

#include <array>
#endif

namespace npuc::ops {
namespace {

#if HWY_ARCH_X86 && (HWY_TARGETS & HWY_AVX2) && (HWY_TARGETS & HWY_AVX3)
// The library links no Highway, and not every toolchain has __builtin_cpu_supports().
struct CpuFeatures {
  CpuFeatures() {
    std::array<unsigned, 4> basic{};
    std::array<unsigned, 4> extended{};
    __get_cpuid(1, basic.data(), &basic[1], &basic[2], &basic[3]);
    __get_cpuid_count(7, 0, extended.data(), &extended[1], &extended[2], &extended[3]);
    const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
    if (!has(basic[2], bit_OSXSAVE | bit_FMA)) return;
    // The registers that the system saves.
    constexpr unsigned kYmm = 0x06;
    constexpr unsigned kZmm = 0xE6;
    unsigned saved = 0;
    asm("xgetbv" : "=a"(saved) : "c"(0) : "edx");
    avx2 = has(saved, kYmm) && has(extended[1], bit_AVX2 | bit_BMI2);
    avx512 =
        avx2 && has(saved, kZmm) && has(extended[1], bit_AVX512VL | bit_AVX512BW | bit_AVX512DQ);
  }

  bool avx2 = false;
  bool avx512 = false;
};
#endif

const VectorKernels* Choose() {
#if HWY_ARCH_X86 && (HWY_TARGETS & HWY_AVX2) && (HWY_TARGETS & HWY_AVX3)
  if (const CpuFeatures cpu; cpu.avx2 && !std::getenv("NPUC_OPS_PORTABLE"))
    return cpu.avx512 ? N_AVX3::Table() : N_AVX2::Table();
#endif
  return HWY_STATIC_DISPATCH(Table)();
}

}  // namespace

const VectorKernels& Kernels() {
  static const VectorKernels* const chosen = Choose();
  return *chosen;
}

}  // namespace npuc::ops
#endif  // HWY_ONCE
