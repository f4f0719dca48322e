#include "support/json.h"

#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

Json Value(std::string_view text) {
  return Must(ParseJsonObject(StrCat("{\"a\":", text, "}")))["a"];
}

std::string Refusal(std::string_view text) {
  const Status status = ParseJsonObject(text).status();
  CHECK(absl::IsInvalidArgument(status));
  return std::string(status.message());
}

TEST_CASE("JSON values have the same kind and digits as nlohmann's parser gives") {
  // clang-format off
  for (const char* text : {
      "0", "-0", "-0.0", "1.0", "1e2", "1E+2", "-1", "4294967296", "18446744073709551615",
      "18446744073709551616", "-9223372036854775808", "-9223372036854775809", "1e-05", "0.1",
      "9.999999747378752e-06", "2.2250738585072011e-308", "5e-324", "1e-400",
      "1.7976931348623157e308", "9007199254740993.00000000000000000001", "true", "null", "[]", "{}",
      "[[]]", R"([["a", 1], {"b": [null]}])", R"("a\u0000\n\ud83d\ude00é")",
      R"({"z": 1, "b": 2, "z": {"c": 3}, "": 4})"}) {
    // clang-format on
    CAPTURE(text);
    const Json expected = Json::parse(text);
    CHECK((Value(text).type() == expected.type()));
    CHECK(Value(text).dump() == expected.dump());
  }
}

TEST_CASE("JSON may have a byte order mark, and Python's Infinity and NaN") {
  CHECK(Must(ParseJsonObject("\xEF\xBB\xBF{\"a\": 1}\r\n")).dump() == R"({"a":1})");
  CHECK(Value("Infinity").get<double>() == INFINITY);
  CHECK(Value("-Infinity").get<double>() == -INFINITY);
  CHECK(std::isnan(Value("NaN").get<double>()));
}

TEST_CASE("malformed JSON is refused with its position") {
  CHECK(Refusal("{\n \"a\": 1,\n }") ==
        "it is not valid JSON: line 3, column 2: Missing a name for object member");
  CHECK(Refusal("{\"a\": 9e308}") == "a number is too large for a double, at line 1, column 7");
  CHECK(Refusal("[1]") == "it is not a JSON object");
  for (const char* text :
       {"", "{", "{} x", "{\"a\": 01}", "{\"\xFF\": 1}", "{\"\xF0", "{\"\\ud800\": 1}"}) {
    CHECK(Refusal(text).starts_with("it is not valid JSON: line 1, column "));
  }
}

TEST_CASE("JSON may be 64 levels deep, with 65536 keys in an object") {
  const auto nested = [](size_t lists) {
    return StrCat("{\"a\":", std::string(lists, '['), std::string(lists, ']'), "}");
  };
  CHECK(ParseJsonObject(nested(63)).ok());
  CHECK(Refusal(nested(64)).starts_with("it is nested more than 64 levels deep"));

  std::string keys;
  for (int key = 1; key < 65536; ++key) absl::StrAppend(&keys, "\"", key, "\":0,");
  CHECK(Must(ParseJsonObject(StrCat("{", keys, R"("a":0})"))).size() == 65536);
  CHECK(
      Refusal(StrCat("{", keys, R"("a":0,"b":0})")).starts_with("its objects have too many keys"));
}

}  // namespace
}  // namespace npuc::testing
