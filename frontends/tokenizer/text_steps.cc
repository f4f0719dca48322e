#include "frontends/tokenizer/text_steps.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>

#include "frontends/chat/word_splits.h"
#include "frontends/tokenizer/chars_map.h"
#include "frontends/tokenizer/oniguruma.h"
#include "frontends/tokenizer/pcre.h"

namespace npuc {
namespace {

using Kind = TextStep::Kind;
using Steps = std::vector<TextStep>;

// Built into the `tokenizers` library, and here in PCRE2's syntax.
constexpr std::string_view kPunctuation = R"(!-/:-@\[-`{-~\p{P})";
constexpr std::string_view kIdeographs =
    R"([\x{4E00}-\x{9FFF}\x{3400}-\x{4DBF}\x{20000}-\x{2A6DF}\x{2A700}-\x{2B81F})"
    R"(\x{2B920}-\x{2CEAF}\x{F900}-\x{FAFF}\x{2F800}-\x{2FA1F}])";

StatusOr<std::string> PatternOf(const Json& step) {
  const Json& pattern = step.at("pattern");
  if (pattern.contains("String")) {
    const std::string text = pattern.at("String");
    if (text.empty()) return BadInput("its pattern is empty");
    return Pcre::Literal(text);
  }
  const std::string regex = pattern.at("Regex");
  return Within(TranslateOniguruma(regex), "the pattern '", regex, "'");
}

// OpenVINO's own behaviours go wrong where two matches touch, so the pattern does the merging.
StatusOr<TextStep> LowerSplit(std::string_view pattern, std::string_view behavior, bool inverts) {
  if (behavior == "Removed")
    return TextStep{inverts ? Kind::kKeepMatches : Kind::kRemoveMatches, std::string(pattern)};
  if (behavior == "Isolated") return TextStep{Kind::kIsolate, std::string(pattern)};
  if (behavior == "Contiguous") return TextStep{Kind::kIsolate, StrCat("(?:", pattern, ")++")};
  if (behavior == (inverts ? "MergedWithNext" : "MergedWithPrevious"))
    return TextStep{Kind::kIsolate, StrCat(R"(\G(?s:.*?)(?:)", pattern, ")")};
  if (behavior == (inverts ? "MergedWithPrevious" : "MergedWithNext"))
    return TextStep{Kind::kIsolate, StrCat("(?>", pattern, R"()(?s:.*?)(?=\z|)", pattern, ")")};
  return BadInput("npuc does not know the behavior '", behavior, "'");
}

// Puts `prefix` before each piece that does not start with it.
TextStep EnsurePrefix(std::string_view prefix, Kind kind = Kind::kReplace) {
  return {kind, StrCat(R"(\A(?!\z|)", Pcre::Literal(prefix), ")"),
          Pcre::LiteralReplacement(prefix)};
}

Status AddStep(StatusOr<TextStep> step, Steps& steps) {
  ABSL_ASSIGN_OR_RETURN(steps.emplace_back(), std::move(step));
  return OkStatus();
}

void AddBertNormalizer(const Json& step, Steps& steps) {
  if (step.value("clean_text", true)) {
    steps.push_back({Kind::kReplace, R"((?![\t\n\r])[\p{Cc}\p{Cf}\p{Co}\x{FFFD}])"});
    steps.push_back({Kind::kReplace, StrCat("(?! )", kWhiteSpace), " "});
  }
  if (step.value("handle_chinese_chars", true))
    steps.push_back({Kind::kReplace, StrCat("(", kIdeographs, ")"), " $1 "});
  const bool lowercases = step.value("lowercase", true);
  if (const Json strips = step.value("strip_accents", Json());
      strips.is_null() ? lowercases : strips == true)
    steps.insert(steps.end(), {{Kind::kNormalize, "nfd"}, {Kind::kReplace, R"(\p{Mn})"}});
  if (lowercases) steps.push_back({Kind::kLowercase});
}

Status AddCharsMap(const Json& step, Steps& steps) {
  const Json encoded = step.value("precompiled_charsmap", Json());
  std::string table;
  if (!encoded.is_null() && !absl::Base64Unescape(encoded.get<std::string>(), &table))
    return BadInput("its table is not in Base64");
  if (table.empty()) return OkStatus();
  ABSL_RETURN_IF_ERROR(CharsMap::Parse(table).status());
  steps.push_back({Kind::kMapCharacters, std::move(table)});
  return OkStatus();
}

Status AddNormalizer(const Json& step, const std::string& type, Steps& steps) {
  if (type == "Replace") return AddStep(LowerReplace(step), steps);
  if (type == "Precompiled") return AddCharsMap(step, steps);
  if (type == "NFC" || type == "NFD" || type == "NFKC" || type == "NFKD") {
    steps.push_back({Kind::kNormalize, absl::AsciiStrToLower(type)});
  } else if (type == "BertNormalizer") {
    AddBertNormalizer(step, steps);
  } else if (type == "Lowercase") {
    steps.push_back({Kind::kLowercase});
  } else if (type == "StripAccents") {
    steps.push_back({Kind::kReplace, R"(\p{M})"});
  } else if (type == "Prepend") {
    const std::string prefix = step.at("prepend");
    steps.push_back({Kind::kReplace, R"(\A(?!\z))", Pcre::LiteralReplacement(prefix)});
  } else if (type == "Strip") {
    if (step.at("strip_left")) steps.push_back({Kind::kReplace, StrCat("\\A", kWhiteSpace, "+")});
    if (step.at("strip_right")) steps.push_back({Kind::kReplace, StrCat(kWhiteSpace, "+\\z")});
  } else {
    return UnsupportedStep();
  }
  return OkStatus();
}

Status AddByteLevel(const Json& step, Steps& steps) {
  if (step.at("add_prefix_space")) steps.push_back(EnsurePrefix(" "));
  if (step.value("use_regex", true)) {
    ABSL_ASSIGN_OR_RETURN(std::string words, TranslateOniguruma(kGpt2Words));
    steps.push_back({Kind::kIsolate, std::move(words)});
  }
  steps.push_back({Kind::kBytesToChars});
  return OkStatus();
}

Status AddMetaspace(const Json& step, Steps& steps) {
  const std::string marker = step.at("replacement");
  if (marker.empty()) return BadInput("its replacement is empty");
  steps.push_back({Kind::kReplace, " ", Pcre::LiteralReplacement(marker)});
  if (const std::string scheme = PrependScheme(step); scheme != "never")
    steps.push_back(
        EnsurePrefix(marker, scheme == "first" ? Kind::kPrefixFirstPiece : Kind::kReplace));
  if (!step.value("split", true)) return OkStatus();
  return AddStep(LowerSplit(Pcre::Literal(marker), "MergedWithNext", false), steps);
}

Status AddPreTokenizer(const Json& step, const std::string& type, Steps& steps) {
  if (type == "ByteLevel") return AddByteLevel(step, steps);
  if (type == "Metaspace") return AddMetaspace(step, steps);
  if (type == "Split") {
    ABSL_ASSIGN_OR_RETURN(const std::string pattern, PatternOf(step));
    const std::string behavior = step.at("behavior");
    return AddStep(LowerSplit(pattern, behavior, step.value("invert", false)), steps);
  }
  if (type == "Punctuation")
    return AddStep(
        LowerSplit(StrCat("[", kPunctuation, "]"), step.value("behavior", "Isolated"), false),
        steps);
  if (type == "Digits") {
    steps.push_back({Kind::kIsolate, step.at("individual_digits") ? "\\p{N}" : "\\p{N}+"});
  } else if (type == "WhitespaceSplit") {
    steps.push_back({Kind::kRemoveMatches, StrCat(kWhiteSpace, "+")});
  } else if (type == "BertPreTokenizer") {
    steps.push_back(
        {Kind::kKeepMatches, StrCat("[", kPunctuation, "]|[^", kPunctuation, kWhiteSpace, "]+")});
  } else if (type == "Whitespace") {
    steps.push_back({Kind::kKeepMatches,
                     StrCat("[", kWordCharacters, "]+|[^", kWordCharacters, kWhiteSpace, "]+")});
  } else {
    return UnsupportedStep();
  }
  return OkStatus();
}

}  // namespace

Status ForEachStep(const Json& settings, std::string_view key, std::string_view list_key,
                   const std::function<Status(const Json&, const std::string&)>& visit) {
  const Json* root = FindMember(settings, {key});
  std::vector<const Json*> pending;
  if (root && !root->is_null()) pending.push_back(root);
  while (!pending.empty()) {
    const Json& step = *pending.back();
    pending.pop_back();
    const std::string type = step.at("type");
    if (type != "Sequence") {
      ABSL_RETURN_IF_ERROR(Within(visit(step, type), "the ", key, " ", type));
    } else if (const Json* list = FindMember(step, {list_key})) {
      for (auto each = list->rbegin(); each != list->rend(); ++each) pending.push_back(&*each);
    }
  }
  return OkStatus();
}

Status UnsupportedStep() { return BadInput("npuc cannot write this step"); }

StatusOr<Steps> LowerNormalizer(const Json& settings) {
  Steps steps;
  ABSL_RETURN_IF_ERROR(ForEachStep(
      settings, "normalizer", "normalizers",
      [&](const Json& step, const std::string& type) { return AddNormalizer(step, type, steps); }));
  return steps;
}

StatusOr<Steps> LowerPreTokenizer(const Json& settings) {
  Steps steps;
  ABSL_RETURN_IF_ERROR(ForEachStep(settings, "pre_tokenizer", "pretokenizers",
                                   [&](const Json& step, const std::string& type) {
                                     return AddPreTokenizer(step, type, steps);
                                   }));
  return steps;
}

StatusOr<TextStep> LowerReplace(const Json& step) {
  ABSL_ASSIGN_OR_RETURN(std::string pattern, PatternOf(step));
  const std::string content = step.at("content");
  if (absl::StrContains(content, '\\'))
    return BadInput("OpenVINO would take the backslash in its content for a group's number");
  // OpenVINO leaves a text as it is if the result would be more than four times as long.
  if (content.size() > 4 * step.at("pattern").value("String", "?").size())
    return BadInput("its content is too long for OpenVINO's buffer");
  return TextStep{Kind::kReplace, std::move(pattern), Pcre::LiteralReplacement(content)};
}

std::string PrependScheme(const Json& step) {
  return step.value("add_prefix_space", true) ? step.value("prepend_scheme", "always") : "never";
}

}  // namespace npuc
