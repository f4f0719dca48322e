#include "frontends/tokenizer/added_tokens.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "frontends/tokenizer/compiled_step.h"
#include "frontends/tokenizer/oniguruma.h"
#include "frontends/tokenizer/pcre.h"

namespace npuc {
namespace {

// The token's text is the alternative's only group.
std::string AlternativeFor(const AddedToken& token) {
  std::string pattern = StrCat("(", Pcre::Literal(token.text), ")");
  if (token.is_single_word)
    pattern = StrCat("(?<![", kWordCharacters, "])", pattern, "(?![", kWordCharacters, "])");
  return token.strips_right ? StrCat(pattern, kWhiteSpace, "*+") : pattern;
}

// A token that starts here beats a token that only strips the white space here.
void AddAlternatives(std::span<const AddedToken> tokens, bool normalized,
                     std::vector<std::string>& alternatives) {
  for (const AddedToken& token : tokens) {
    if (token.is_normalized == normalized) alternatives.push_back(AlternativeFor(token));
  }
  for (const AddedToken& token : tokens) {
    if (token.is_normalized == normalized && token.strips_left)
      alternatives.push_back(StrCat(kWhiteSpace, "+?", AlternativeFor(token)));
  }
}

// With (?|, all alternatives share group 1. OpenVINO looks at every group after every match.
TextStep FindAnyOf(std::span<const std::string> alternatives) {
  return {TextStep::Kind::kFindAddedTokens,
          alternatives.empty() ? "(?!)" : StrCat("(?|", absl::StrJoin(alternatives, "|"), ")")};
}

}  // namespace

StatusOr<std::vector<AddedToken>> ReadAddedTokens(const Json& settings,
                                                  std::span<const TextStep> normalizer) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<CompiledStep> steps, CompiledStep::OfEach(normalizer));
  std::vector<AddedToken> tokens;
  for (const Json& entry : settings.value("added_tokens", Json::array())) {
    const bool is_special = entry.value("special", false);
    AddedToken token{.content = entry.at("content"),
                     .is_special = is_special,
                     .is_normalized = entry.value("normalized", !is_special),
                     .is_single_word = entry.value("single_word", false),
                     .strips_left = entry.value("lstrip", false),
                     .strips_right = entry.value("rstrip", false)};
    ABSL_ASSIGN_OR_RETURN(
        token.id, Within(TokenIdOf(entry.at("id")), "the added token '", token.content, "'"));
    token.text = token.content;
    for (const CompiledStep& step : std::span(steps).first(token.is_normalized ? steps.size() : 0))
      ABSL_RETURN_IF_ERROR(step.Change(token.text));
    if (!token.text.empty()) tokens.push_back(std::move(token));
  }
  std::ranges::stable_sort(tokens, std::greater(),
                           [](const AddedToken& token) { return token.text.size(); });
  return tokens;
}

TextStep FindRawTokens(std::span<const AddedToken> tokens) {
  std::vector<std::string> alternatives;
  AddAlternatives(tokens, /*normalized=*/false, alternatives);
  return FindAnyOf(alternatives);
}

TextStep FindNormalizedTokens(std::span<const AddedToken> tokens) {
  // SpecialTokensSplit crashes when it is told which pieces are tokens already. So it finds the raw
  // tokens again, each as a whole piece.
  std::vector<std::string> alternatives;
  for (const AddedToken& token : tokens) {
    if (!token.is_normalized)
      alternatives.push_back(StrCat("\\A(", Pcre::Literal(token.text), ")\\z"));
  }
  AddAlternatives(tokens, /*normalized=*/true, alternatives);
  return FindAnyOf(alternatives);
}

}  // namespace npuc
