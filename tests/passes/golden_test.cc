// The passes that mean something on stock operators. No case in this folder may depend on a device.
#include "tests/testing/golden.h"

namespace npuc::testing {
namespace {

TEST_CASE("passes on stock operators give their golden graphs", "[golden]") {
  CheckGoldens("passes/golden", RunOn<DeviceSupport>);
}

TEST_CASE("every registered pass has a golden case in which it does something", "[golden]") {
  REQUIRE(!RegisteredPasses().empty());
  for (const auto& [name, pass] : RegisteredPasses()) {
    INFO(name);
    CHECK(HasGoldenHit(pass));
  }
}

}  // namespace
}  // namespace npuc::testing
