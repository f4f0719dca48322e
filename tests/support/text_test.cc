#include "support/text.h"

#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

TEST_CASE("sizes are parsed exactly") {
  CHECK(ParseBytes("4096") == 4096);
  CHECK(ParseBytes("7 b") == 7);
  CHECK(ParseBytes(".5k") == 512);
  CHECK(ParseBytes("512MiB") == 536'870'912);
  CHECK(ParseBytes("1.5 GiB") == 1'610'612'736);
  CHECK(ParseBytes("4GB") == 4'000'000'000);
  CHECK(ParseBytes("2T") == 2'199'023'255'552);
  for (const char* text : {"", "GB", "-1", "1e3", "1.2.3", "4 bits", "1Gi", "8388608TiB"}) {
    CAPTURE(text);
    CHECK(!ParseBytes(text).has_value());
  }
}

TEST_CASE("control characters and invalid UTF-8 are escaped") {
  CHECK(Printable("é\u00A0中😀") == "é\u00A0中😀");
  CHECK(Printable("a\nb\u2028") == R"(a\x0ab\xe2\x80\xa8)");
  CHECK(Printable(std::string_view("\0\t\x1B\x7F\xC2\x9B", 6)) == R"(\x00\x09\x1b\x7f\xc2\x9b)");
  // Overlong, a surrogate, beyond U+10FFFF, and cut short.
  CHECK(Printable("\xC0\xAF") == R"(\xc0\xaf)");
  CHECK(Printable("\xED\xA0\x80") == R"(\xed\xa0\x80)");
  CHECK(Printable("\xF4\x90\x80\x80") == R"(\xf4\x90\x80\x80)");
  CHECK(Printable("\xE4\xB8x\xE4") == R"(\xe4\xb8x\xe4)");
}

}  // namespace
}  // namespace npuc::testing
