#include "tests/testing/bundles.h"

#include "api/compile.h"
#include "api/validate.h"

namespace npuc::testing {

fs::path TinyExport() { return fs::path(NPUC_TESTS_FOLDER) / "e2e/formats/source"; }
fs::path TinyCheckpoint() { return fs::path(NPUC_TESTS_FOLDER) / "e2e/formats/checkpoint"; }

void CompileAndValidate(const fs::path& source, const fs::path& bundle,
                        const BuildOptions& options) {
  Must(Must(Compile({.input = source, .output = bundle, .build = options, .verify_each = true}))
           .verdict);
  const Validation validation = Must(Validate({.bundle = bundle, .against = source}));
  if (const Failure* failure = validation.first_failure()) FAIL(ToString(*failure));
  REQUIRE(validation.logits);
  CHECK(validation.logits->positions > 0);
}

}  // namespace npuc::testing
