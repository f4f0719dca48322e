#pragma once

#include <cstdint>

namespace npuc {

// y = x W^T + bias, summed in fp32.
struct HalfProduct {
  // Computes `count` columns of y from `first` on.
  void Compute(int64_t first, int64_t count) const;

  int64_t m;
  int64_t k;
  int64_t n;
  const float* x;     // [M, K]
  const uint16_t* w;  // [N, K], in fp16
  const float* bias;  // [N]
  float* y;           // [M, N]
};

}  // namespace npuc
