#include "support/regex.h"

#include <absl/strings/ascii.h>

#include <regex>

#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

void CheckAgainstStdRegex(const std::string& pattern, std::span<const std::string> texts) {
  const Regex regex = Must(Regex::Compile(pattern));
  const std::regex released(pattern);
  for (const std::string& text : texts) {
    CAPTURE(pattern, text);
    CHECK(Must(regex.IsFoundIn(text)) == std::regex_search(text, released));
  }
}

TEST_CASE("a pattern finds the same names as std::regex") {
  // clang-format off
  const std::string names[] = {
      "", "/model/layers.1/mlp/up_proj/MatMul", "/model/layers.11/attn/v_proj/MatMul",
      "/model/layers.12/attn/GQA", "/lm_head/MatMul", "mlp\n", "a\nmlp", "a\rb", "a\r\nb", "a b",
      "a\\embed", "[:d:]", "b", "aba", "caf\xC3\xA9", "\xFF", std::string("a\0b", 3)};
  for (const char* pattern : {
      "", "mlp", "MLP", "^mlp", "mlp$", "^$", "mlp|attn", "^/lm_head|GQA$", "mlp|", "a.b", "a[^]b",
      "a[]", "[^a]b", R"(layers\.1\b)", R"(layers\.1\B)", R"(layers\.(1|12)/)", R"(\.\d{2}/)",
      R"(\.\d{1,}?/)", "layers[.]1[0-1]", R"(layers\.(?!1/))", "(?=.*attn)(?=.*MatMul)",
      "^(?!.*mlp)", R"((\d)\1)", R"((a)?b\1)", "(?:up|v)_proj", "[[:digit:]]{2}", "[^[:print:]]",
      "[[:d:]]", "a[[:s:]]", "^[[:w:]]+$", R"(\[:d:])", R"(\u006dlp)", R"(\x6dlp)", R"(\xff)",
      R"(a\0b)", "caf.$", "caf..$", "\xC3\xA9", R"(\/mlp\/up\_)", R"([\w-]+/GQA)", R"(a\\embed)",
      "]", "}"}) {
    CheckAgainstStdRegex(pattern, names);
  }
  // clang-format on
}

TEST_CASE("an escaped character means the same as in std::regex") {
  std::vector<std::string> bytes;
  for (int byte = 0; byte < 256; ++byte) bytes.emplace_back(1, static_cast<char>(byte));
  for (char letter = ' '; letter <= '~'; ++letter) {
    // Digits, \c, \u and \x start longer escapes, and \B has no meaning in a class.
    if (absl::ascii_isdigit(letter) || letter == 'c' || letter == 'u' || letter == 'x') continue;
    CheckAgainstStdRegex({'\\', letter}, bytes);
    if (letter != 'B') CheckAgainstStdRegex({'[', '\\', letter, ']'}, bytes);
  }
}

TEST_CASE("a malformed pattern is bad input") {
  CHECK(Regex::Compile("(mlp").status() == BadInput("missing closing parenthesis"));
  for (const char* pattern : {"a)(b", "[a", "*mlp", "a\\", "[z-a]", "(a)\\2"}) {
    CAPTURE(pattern);
    CHECK(absl::IsInvalidArgument(Regex::Compile(pattern).status()));
  }
  const std::string nested = std::string(100'000, '(') + std::string(100'000, ')');
  CHECK(Regex::Compile(nested).status() == BadInput("parentheses are too deeply nested"));
}

TEST_CASE("a search has bounded stack, memory and time") {
  const auto search = [](std::string_view pattern, size_t length) {
    return Must(Regex::Compile(pattern)).IsFoundIn(std::string(length, 'a') + "!b");
  };
  CHECK(Must(search(".*b$", 1'000'000)));
  CHECK(Must(search("(a|b)*!", 50'000)));
  CHECK(search("(a|b)*!", 1'000'000).status() == BadInput("heap limit exceeded"));
  CHECK(search("(a+)+b", 100).status() == BadInput("match limit exceeded"));
  // Each starting position is cheap here, but their sum is quadratic.
  CHECK(search("a*b\\d", 1'000'000).status() == BadInput("match limit exceeded"));
}

}  // namespace
}  // namespace npuc::testing
