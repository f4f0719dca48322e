#include "targets/ryzenai/op_library/rows.h"

#include <algorithm>

#include "support/half.h"
#include "targets/ryzenai/op_library/vector_kernels.h"

namespace npuc::ops {
namespace {

float RoundToBf16(float value) { return Bf16ToFloat(FloatToBf16(value)); }

}  // namespace

void Decode(Encoding encoding, const uint16_t* from, std::span<float> to) {
  if (encoding == Encoding::kBf16) {
    std::transform(from, from + to.size(), to.begin(), Bf16ToFloat);
    return;
  }
  Kernels().widen_fp16(from, to.size(), to.data());
  if (encoding == Encoding::kFp16AsBf16) std::ranges::transform(to, to.begin(), RoundToBf16);
}

void Encode(Encoding encoding, std::span<const float> from, uint16_t* to) {
  for (const float value : from) {
    *to++ = encoding == Encoding::kBf16
                ? FloatToBf16(value)
                : FloatToFp16(encoding == Encoding::kFp16 ? value : RoundToBf16(value));
  }
}

Rows RmsNorm(Rows x, std::span<const float> gain, float epsilon) {
  Require(!gain.empty() && x.width() % gain.size() == 0, "a gain does not fit its input");
  for (size_t start = 0; start < x.all().size(); start += gain.size()) {
    const std::span<float> group = x.all().subspan(start, gain.size());
    float squares = 0;
    Kernels().score(group.data(), group.data(), 1, group.size(), &squares);
    const float factor = 1 / std::sqrt(squares / static_cast<float>(group.size()) + epsilon);
    for (size_t i = 0; i < group.size(); ++i) group[i] *= factor * gain[i];
  }
  return x;
}

Rows Sum(Rows a, const Rows& b) {
  Require(a.count() == b.count() && a.width() == b.width(), "its addends differ in shape");
  std::ranges::transform(a.all(), b.all(), a.all().begin(), std::plus());
  return a;
}

}  // namespace npuc::ops
