#include "support/paths.h"
#include "tests/fuzz/targets.h"
#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

// Each file is named TARGET-FAULT.
TEST_CASE("what the fuzzers found stays fixed") {
  for (const auto& entry : fs::directory_iterator(NPUC_TESTS_FOLDER "/fuzz/findings")) {
    const std::string name = PathText(entry.path().filename());
    INFO(name);
    const fuzz::Target* target = fuzz::FindTarget(name.substr(0, name.find('-')));
    REQUIRE(target);
    CHECK(fuzz::Try(*target, Must(ReadFile(entry.path(), kMiB))).message().empty());
  }
}

}  // namespace
}  // namespace npuc::testing
