#include "support/yaml.h"

#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

TEST_CASE("YAML nodes have their kind, text and line") {
  const YamlFile file = Must(YamlFile::Parse(
      "---\n---\nlist: &both !include [a, 'null']\nempty:\ntilde: ~\nagain: *both\n---\n"));
  REQUIRE(file.documents().size() == 1);
  const YamlNode& root = *file.documents().front();
  CHECK(root.entries.size() == 4);
  CHECK(root["list"].line == 3);
  CHECK(root["list"].items.at(1)->text == "null");
  CHECK(&root["again"] == &root["list"]);
  for (const char* key : {"empty", "tilde", "absent"}) CHECK(root[key].is_null());
}

TEST_CASE("YAML that stricter parsers refuse still loads") {
  for (const char* text : {"# caf\xE9\npasses: [a]", "passes:\n\t# why\n  - a", "passes:\n  -\ta",
                           "passes: !include[a]", "{attributes:, passes: [a]}"}) {
    CAPTURE(text);
    const YamlFile file = Must(YamlFile::Parse(text));
    CHECK((*file.documents().at(0))["passes"].items.at(0)->text == "a");
  }
}

TEST_CASE("malformed YAML is refused with its line") {
  for (const char* text : {"\n,,passes", "{a: b}\n, c", "a: b\nc: *unknown", "a: b\nc: [d"}) {
    CAPTURE(text);
    CHECK(YamlFile::Parse(text).status().message().starts_with("line 2: it is not valid YAML: "));
  }
  CHECK(absl::IsInvalidArgument(YamlFile::Parse(std::string(100'000, '[')).status()));
}

}  // namespace
}  // namespace npuc::testing
