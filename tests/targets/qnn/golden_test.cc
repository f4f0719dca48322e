#include "tests/testing/golden.h"

#include "targets/qnn/htp.h"
#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

TEST_CASE("Qualcomm's passes give their golden graphs", "[golden]") {
  CheckGoldens("targets/qnn/golden", RunOn<qnn::Htp>);
}

}  // namespace
}  // namespace npuc::testing
