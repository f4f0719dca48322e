#include "support/name_patterns.h"

#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

TEST_CASE("names that differ in their first number share a pattern") {
  const std::vector<std::string> names = {"l.10.up_1", "head(a)", "l.2.up_1", "l.2.up_2"};
  CHECK(PatternsFor(names) ==
        std::vector<std::string>{R"(^head\(a\)$)", R"(^l\.(2|10)\.up_1$)", R"(^l\.2\.up_2$)"});
}

}  // namespace
}  // namespace npuc::testing
