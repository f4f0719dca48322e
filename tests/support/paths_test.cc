#include "support/paths.h"

#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

TEST_CASE("a path's text is UTF-8, and keeps bytes that are not") {
  CHECK(PathText(fs::path(u8"модели/é.onnx")) == "модели/é.onnx");
  std::string bytes;
  for (int byte = 1; byte < 256; ++byte) bytes += static_cast<char>(byte);
  CHECK(PathFromText(bytes).native() == bytes);
  CHECK(PathText(PathFromText(bytes)) == bytes);
}

}  // namespace
}  // namespace npuc::testing
