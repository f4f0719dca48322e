#include "frontends/chat/portable/word_patterns.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace npuc {
namespace {

// clang-format off
constexpr std::string_view kKnownAlternatives[] = {
    R"('s|'t|'re|'ve|'m|'ll|'d)",
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d))",
    R"((?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD]))",
    R"( ?\p{L}+| ?\p{N}+)",
    R"([\p{L}]+|[\p{N}])",
    R"([^\r\n\p{L}\p{N}]?\p{L}+)",
    R"([^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+)",
    R"([^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+)",
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+)",
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*)",
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?)",
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?)",
    R"([!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+)",
    "[\u4E00-\u9FA5\u3040-\u309F\u30A0-\u30FF]+",
    R"(\p{N})",
    R"(\p{N}{1,3})",
    R"([^\s\p{L}\p{N}]+)",
    R"( ?[^\s\p{L}\p{N}]+)",
    R"( ?[^\s\p{L}\p{N}]+[\r\n]*)",
    R"( ?[^\s\p{L}\p{N}]+[\r\n/]*)",
    R"( ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*)",
    R"( ?[\p{P}\p{S}]+[\r\n]*)",
    R"(\s*[\r\n]+)",
    R"(\s+(?!\S)|\s+)",
};

// Other spellings of those. What follows a possessive quantifier here never makes it give back.
constexpr std::pair<std::string_view, std::string_view> kSynonyms[] = {
    {R"('(?:[sdmt]|ll|ve|re))", R"('s|'t|'re|'ve|'m|'ll|'d)"},
    {R"('(?i:[sdmt]|ll|ve|re))", R"((?i:'s|'t|'re|'ve|'m|'ll|'d))"},
    {R"('(?:[sSdDmMtT]|[lL][lL]|[vV][eE]|[rR][eE]))", R"((?i:'s|'t|'re|'ve|'m|'ll|'d))"},
    {R"( ?\p{L}++| ?\p{N}++)", R"( ?\p{L}+| ?\p{N}+)"},
    {R"([^\r\n\p{L}\p{N}]?+\p{L}+)", R"([^\r\n\p{L}\p{N}]?\p{L}+)"},
    {R"([^\r\n\p{L}\p{N}]?+\p{L}++)", R"([^\r\n\p{L}\p{N}]?\p{L}+)"},
    {R"(\p{N}{1})", R"(\p{N})"},
    {R"( ?[^\s\p{L}\p{N}]++)", R"( ?[^\s\p{L}\p{N}]+)"},
    {R"( ?[^\s\p{L}\p{N}\r\n]+)", R"( ?[^\s\p{L}\p{N}]+)"},
    {R"( ?[^\s\p{L}\p{N}]++[\r\n]*)", R"( ?[^\s\p{L}\p{N}]+[\r\n]*)"},
    {R"( ?[^\s\p{L}\p{N}]++[\r\n]*+)", R"( ?[^\s\p{L}\p{N}]+[\r\n]*)"},
    {R"(\s*[\r\n])", R"(\s*[\r\n]+)"},
    {R"(\s+(?!\S)|\s)", R"(\s+(?!\S)|\s+)"},
};
// clang-format on

// Takes `alternative` off the start of `rest`, if it is there and whole.
bool ConsumeAlternative(std::string_view& rest, std::string_view alternative) {
  if (!rest.starts_with(alternative) ||
      (rest.size() > alternative.size() && rest[alternative.size()] != '|'))
    return false;
  rest.remove_prefix(alternative.size());
  return true;
}

// Takes the first alternative off `rest` and returns its known spelling, or an empty text.
std::string_view ConsumeKnown(std::string_view& rest, bool has_cut_numbers) {
  for (const std::string_view known : kKnownAlternatives) {
    if (ConsumeAlternative(rest, known)) return known;
  }
  for (const auto& [synonym, known] : kSynonyms) {
    if (ConsumeAlternative(rest, synonym)) return known;
  }
  return has_cut_numbers && ConsumeAlternative(rest, R"(\p{N}+)") ? R"(\p{N}{1,3})" : "";
}

}  // namespace

KnownPattern RespellPattern(std::string_view pattern, bool has_cut_numbers) {
  const std::string escaped = absl::StrReplaceAll(pattern, {{"\r", "\\r"}, {"\n", "\\n"}});
  std::string respelled;
  for (std::string_view rest = escaped; !rest.empty();
       rest.remove_prefix(std::min<size_t>(rest.size(), 1))) {
    const std::string_view known = ConsumeKnown(rest, has_cut_numbers);
    if (known.empty())
      return {std::string(pattern), std::string(rest.substr(0, rest.find('|', 1)))};
    absl::StrAppend(&respelled, respelled.empty() ? "" : "|", known);
  }
  // The runtime escapes line breaks itself.
  return {respelled == escaped ? std::string(pattern) : respelled};
}

}  // namespace npuc
