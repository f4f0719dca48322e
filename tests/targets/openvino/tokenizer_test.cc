#include "frontends/tokenizer/lower.h"
#include "frontends/tokenizer/oniguruma.h"
#include "frontends/tokenizer/pcre.h"
#include "targets/openvino/tokenizer/from_graph.h"
#include "targets/openvino/tokenizer/pipelines.h"
#include "targets/openvino/tokenizer/to_graph.h"
#include "tests/testing/testing.h"

namespace npuc::openvino {
namespace {

using testing::Must;
using Strings = std::vector<std::string_view>;

std::string WithMatchesMarked(std::string_view pattern, std::string_view text) {
  return Must(Must(Pcre::Compile(Must(TranslateOniguruma(pattern)))).ReplaceAll(text, "<$0>"));
}

StatusOr<TextPipelines> LowerModel(std::string_view model, std::string_view steps = "") {
  FileSet files;
  files.Put(kTokenizerFile,
            StrCat(R"({"decoder": {"type": "Fuse"}, "model": {)", model, "}", steps, "}"));
  return LowerBothWays(files);
}

Strings StringsOf(const StringTable& table) {
  Strings strings;
  for (size_t i = 0; i < table.size(); ++i) strings.push_back(table[i]);
  return strings;
}

TEST_CASE("a translated pattern finds what Oniguruma finds") {
  CHECK(WithMatchesMarked(R"(\d{1,3}+)", "1234567") == "<1234567>");
  CHECK(WithMatchesMarked(R"((\d){2}?a)", "a12a") == "<a><12a>");
  CHECK(WithMatchesMarked(R"(\d{1,2}?)", "12") == "<1><2>");
  CHECK(WithMatchesMarked("a$", "a\na") == "<a>\n<a>");
  CHECK(WithMatchesMarked("(?m:a.)", "a\nb") == "<a\n>b");
  CHECK(WithMatchesMarked(R"(\h)", "ag ") == "<a>g ");
  CHECK(WithMatchesMarked(R"(\s)", "\u180E ") == "\u180E< >");
  CHECK(WithMatchesMarked(R"(\p{Han}+)", "中。文") == "<中>。<文>");
  CHECK(WithMatchesMarked("[a-z&&[^aeiou]]+", "strong") == "<str>o<ng>");
  CHECK(WithMatchesMarked("[^a[bc]]", "abd]") == "ab<d><]>");
}

TEST_CASE("a pattern that PCRE2 might read otherwise is refused") {
  for (const char* pattern :
       {R"(\bx)", R"((a)\1)", R"(\pL)", "a(?i)b|c", "[[:punct:]]", "(*ACCEPT)a", "a*", "(?=a)",
        "[a", "a)", "(a", "a\\", R"(\p{Nothing})", "{2}+"}) {
    INFO(pattern);
    CHECK(absl::IsInvalidArgument(TranslateOniguruma(pattern).status()));
  }
}

TEST_CASE("the BPE tables hold only what BPE can reach") {
  const TextPipelines lowered = Must(LowerModel(R"(
      "merges": ["ab b", ["a", "b"], "ba a"], "byte_fallback": true,
      "vocab": {"a": 0, "b": 1, "abb": 2, "ab": 3, "ba": 4, "baa": 5, "<0x61>": 6, "<0x63>": 8})"));
  const BpeTables& bpe = std::get<BpeTables>(lowered.tokenizer.model);
  constexpr std::string_view kNone = BpeTables::kUnused;
  CHECK(StringsOf(bpe.symbols) == Strings{"a", "b", "abb", "ab", kNone, kNone, kNone, kNone, "c"});
  CHECK(StringsOf(bpe.lefts) == Strings{"ab", "a"});
  CHECK(StringsOf(bpe.rights) == Strings{"b", "b"});
}

TEST_CASE("a malformed tokenizer.json is bad input") {
  for (const char* model :
       {R"("vocab": {"a": -1})", R"("vocab": {"a": 0, "b": 0})", R"("vocab": {"a": 1e9})",
        R"("vocab": {"a": 0, "aa": 1}, "merges": ["aa"])",
        R"("vocab": {"a": 0, "aa": 1}, "merges": [["a"], ["a"]])",
        R"("vocab": {"a": 0, "aa": 1}, "merges": [["a", "a", "a"]])",
        R"("vocab": {"a": 0}, "type": 7)", R"("vocab": {})"}) {
    INFO(model);
    CHECK(absl::IsInvalidArgument(LowerModel(model).status()));
  }
}

TEST_CASE("every kind of step is read back from the graph") {
  const TextPipelines lowered = Must(
      LowerModel(R"("vocab": {"a": 0, "aa": 1}, "merges": ["a a"], "ignore_merges": true)", R"(,
      "added_tokens": [{"id": 2, "content": "<s>", "special": true}, {"id": 3, "content": "a a"}],
      "normalizer": {"type": "Sequence", "normalizers": [
        {"type": "NFC"}, {"type": "Prepend", "prepend": "$"}]},
      "pre_tokenizer": {"type": "Sequence", "pretokenizers": [
        {"type": "Metaspace", "replacement": "_", "prepend_scheme": "first"},
        {"type": "WhitespaceSplit"},
        {"type": "Split", "pattern": {"String": "a"}, "behavior": "Removed", "invert": true},
        {"type": "ByteLevel", "add_prefix_space": true}]},
      "post_processor": {"type": "BertProcessing", "cls": ["<s>", 2], "sep": ["a", 0]})"));
  const auto [read, added_tokens, batching] =
      Must(TokenizerFromGraph(*ToGraph(lowered.tokenizer, {}).graph));
  CHECK(read.steps.size() == 12);
  CHECK(read.steps == lowered.tokenizer.steps);
  CHECK(StringsOf(added_tokens.texts) == Strings{"$a a", "<s>"});
  CHECK(StringsOf(read.whole_words.texts) == Strings{"a", "aa"});
  CHECK(read.prefix == std::vector{2});
  CHECK(read.suffix == std::vector{0});
  const DetokenizerPipeline back = Must(DetokenizerFromGraph(*ToGraph(lowered.detokenizer).graph));
  CHECK(StringsOf(back.tokens) == Strings{"a", "aa", "<s>", "a a"});
  CHECK(back.special_ids == std::vector{2});
}

}  // namespace
}  // namespace npuc::openvino
