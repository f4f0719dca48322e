// The passes that mean something on stock operators. No case in this folder may depend on a device.
#include "tests/testing/golden.h"

#include "passes/pass_manager.h"

namespace npuc::testing {
namespace {

StatusOr<PassOutcome> Run(const std::string& pass, const GoldenSettings& settings, Model& model) {
  const Strategy::Step step{&RegisteredPass(pass), settings.attributes};
  DeviceSupport device;
  device.set_layers(AssignLayers(*model.graph));
  Compilation compilation{model, device, settings.preparation};
  ABSL_ASSIGN_OR_RETURN(const auto results, RunPasses({&step, 1}, compilation, {}));
  return PassOutcome{results[0], compilation.warnings};
}

TEST_CASE("passes on stock operators give their golden graphs", "[golden]") {
  CheckGoldens("passes/golden", Run);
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
