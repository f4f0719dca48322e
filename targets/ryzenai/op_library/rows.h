// Activations inside an operator, and their encodings on the edges between operators.
#pragma once

#include <span>

#include "targets/ryzenai/op_library/host.h"

namespace npuc::ops {

// One row of fp32 for each token.
class Rows {
 public:
  Rows(size_t count, size_t width) : count_(count), width_(width), values_(count * width) {}

  size_t count() const { return count_; }
  size_t width() const { return width_; }
  float* operator[](size_t row) { return values_.data() + row * width_; }
  const float* operator[](size_t row) const { return values_.data() + row * width_; }
  std::span<float> all() { return values_; }
  std::span<const float> all() const { return values_; }

 private:
  size_t count_;
  size_t width_;
  std::vector<float> values_;
};

// The meaning of an edge's 16-bit elements, which may differ from the edge's declared type.
enum class Encoding : uint8_t {
  kBf16,
  kFp16,
  // Real fp16 at the border of the NPU, which itself holds only bf16.
  kFp16AsBf16,
};

void Decode(Encoding encoding, const uint16_t* from, std::span<float> to);
void Encode(Encoding encoding, std::span<const float> from, uint16_t* to);

// gain * x / sqrt(mean(x^2) + epsilon), over each group that is as long as the gain.
Rows RmsNorm(Rows x, std::span<const float> gain, float epsilon);
Rows Sum(Rows a, const Rows& b);

}  // namespace npuc::ops
