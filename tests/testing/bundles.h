// Whole builds of the small models that the repository holds.
#pragma once

#include "targets/build.h"
#include "tests/testing/testing.h"

namespace npuc::testing {

// A 4-bit export of onnxruntime-genai's kind, and a float checkpoint.
fs::path TinyExport();
fs::path TinyCheckpoint();

// Fails the test unless the bundle is written and gives its source's logits.
void CompileAndValidate(const fs::path& source, const fs::path& bundle,
                        const BuildOptions& options);

}  // namespace npuc::testing
