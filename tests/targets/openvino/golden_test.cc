#include "tests/testing/golden.h"

#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

TEST_CASE("Intel's passes give their golden graphs", "[golden]") {
  CheckGoldens("targets/openvino/golden", RunOn<DeviceSupport>);
}

}  // namespace
}  // namespace npuc::testing
