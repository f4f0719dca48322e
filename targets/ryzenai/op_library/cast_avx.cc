#include <algorithm>

#include "targets/ryzenai/op_library/operators.h"
#include "targets/ryzenai/op_library/rows.h"

namespace npuc::ops {
namespace {

Encoding EncodingOf(Element element) {
  Require(element == Element::kFloat16 || element == Element::kBfloat16,
          "it converts only among fp32, fp16 and bf16");
  return element == Element::kFloat16 ? Encoding::kFp16 : Encoding::kBf16;
}

class CastAvx final : public Operator {
 public:
  explicit CastAvx(const NodeInfo& node) : to_(static_cast<Element>(node.Int("to"))) {}

  void Compute(const Call& call) const override {
    const Operand input = call.Input(0);
    std::vector<float> values(input.count);
    if (input.element == Element::kFloat32) {
      std::copy_n(input.as<float>(), input.count, values.begin());
    } else {
      Decode(EncodingOf(input.element), input.as<uint16_t>(), values);
    }
    void* out = call.Output(0, input.dims);
    if (to_ == Element::kFloat32) {
      std::ranges::copy(values, static_cast<float*>(out));
    } else {
      Encode(EncodingOf(to_), values, static_cast<uint16_t*>(out));
    }
  }

 private:
  Element to_;
};

}  // namespace

std::unique_ptr<Operator> MakeCastAvx(const NodeInfo& node) {
  return std::make_unique<CastAvx>(node);
}

}  // namespace npuc::ops
