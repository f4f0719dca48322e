// The stock operators that ONNX Runtime's QNN provider takes for the Hexagon NPU (the HTP), as
// measured on Qualcomm's simulator. tests/e2e/test_qnn.py holds them against the provider's trace.
#pragma once

#include "partitioner/device.h"

namespace npuc::qnn {

class Htp final : public DeviceSupport {
 public:
  explicit Htp(bool takes_attention = true) : takes_attention_(takes_attention) {}

 protected:
  Refusal RefuseOperator(const Node& node) const override;

 private:
  bool takes_attention_;
};

}  // namespace npuc::qnn
