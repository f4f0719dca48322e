#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "frontends/chat/jinja/portable.h"
#include "frontends/chat/jinja/rules.h"
#include "support/system.h"

namespace npuc::jinja {
namespace {

using Catch::Matchers::ContainsSubstring;

// The rewritten template without its heading.
std::string Rewritten(std::string_view text) {
  const std::string all = MakePortable({text}).value().text;
  return all.substr(all.find('\n') + 1);
}

std::string Repeated(std::string_view text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

TEST_CASE("A template that runs into no fault keeps its bytes") {
  const std::string text = GENERATE(
      "{% for m in messages %}{{ '<' + m['role'] + '>\n' + m.content }}{% endfor %}\n",
      "{%- if messages[0].role == 'system' -%}\n  {{ messages[0].content }}\n{%- endif -%}",
      "{% for m in messages[1:] %}{% if (m.role == 'user') != (loop.index0 % 2 == 0) %}"
      "{{ raise_exception('no') }}{% endif %}{% endfor %}",
      "{# a comment #}{% if 'tool_calls' in messages[-1] and messages|length > 1 %}{{ eos_token "
      "}}{% endif %}",
      "{ not a tag }{");
  const PortableTemplate portable = MakePortable({text}).value();
  CHECK(portable.faults.empty());
  CHECK(portable.text == text);
}

TEST_CASE("A rewritten template is left alone, and names its source") {
  const std::string source = "{{ 'a' in messages[0].content }}";
  const std::string once = MakePortable({source}).value().text;
  CHECK(MakePortable({once}).value().text == once);
  CHECK(ChecksumOfSource(once) == ChecksumOfSource(source));
  CHECK(ChecksumOfSource(once) != ChecksumOfSource(source + " "));
}

TEST_CASE("Rewrites read as the template did") {
  CHECK(Rewritten("{% if 'x' in messages[0].role %}\n  a\n  {% endif %}") ==
        "{%- if (messages[0].role.split('x')|length > 1 if messages[0].role is string else 'x' in "
        "messages[0].role) %}\n"
        "\t{{- '  a\\n' }}\n"
        "{%- endif %}\n");
  CHECK(Rewritten("{{ 1 ~ 2 == '12' }}") == "{{- (1 ~ 2) == '12' }}\n");
  CHECK(Rewritten("{% for m in messages %}{% set k = n %}{% set n = 1 %}{% endfor %}") ==
        "{%- set n_1 = n %}\n"
        "{%- for m in messages %}\n"
        "\t{%- set n = n_1 %}\n"
        "\t{%- set k = n %}\n"
        "\t{%- set n = 1 %}\n"
        "{%- endfor %}\n");
}

TEST_CASE("What a runtime lacks is named") {
  CHECK(MakePortable({"{{ [1]|sum ~ 'a{}'.format(1) ~ 2 ** 2 ~ x|tojson(ensure_ascii=true) }}{{ 1 "
                      "is lower }}"})
            ->unsupported == Names{"the filter 'sum'", "the filter 'tojson'", "the method 'format'",
                                   "the operator '**'", "the test 'lower'"});
}

TEST_CASE("A template that cannot be parsed is refused with its line") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"a\n{% if x %}\nb", "line 3: 'endif' is missing"},
      {"\n\n{{ 'open }}", "line 3: a string has no end"},
      {"{{ a +  }}", "a value is missing"},
      {"{{ a b }}", "'b' is not expected here"},
      {"{{ a", "a tag has no end"},
      {"{# a", "a comment has no end"},
      {"{{ '\\u12' }}", "too few digits"},
      {"{% include 'x' %}", "no statement 'include'"},
      {"{% endfor %}", "no statement 'endfor'"},
      {"\xff", "not UTF-8"},
      {StrCat("{{ ", Repeated("(", 5000), Repeated(")", 5000), " }}"), "deeper than 100"},
      {Repeated("{% if a %}", 5000), "deeper than 100"},
      {StrCat("{{ a", Repeated(" + a", 5000), " }}"), "more than 1000 tokens"},
      {StrCat("{{ a", Repeated("|trim", 5000), " }}"), "more than 1000 tokens"},
      {StrCat("{{ a", Repeated(".partition('x')[0]", 40), " }}"), "nested too deeply"},
      {Repeated("a", kLongestTemplate + 1), "longer than 100"},
  }));
  CHECK_THAT(std::string(MakePortable({text}).status().message()), ContainsSubstring(message));
}

TEST_CASE("The manual explains each fault that a rule is for") {
  const std::string manual =
      ReadFile(fs::path(NPUC_TESTS_FOLDER) / "../docs/4-reference/templates.md", 1 << 20).value();
  for (const Rule& rule : Rules()) {
    if (!rule.fault.empty()) CHECK_THAT(manual, ContainsSubstring(StrCat("| ", rule.fault, " |")));
  }
}

}  // namespace
}  // namespace npuc::jinja
