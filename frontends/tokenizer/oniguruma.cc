#include "frontends/tokenizer/oniguruma.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "frontends/tokenizer/pcre.h"

namespace npuc {
namespace {

using Respelling = std::pair<std::string_view, std::string_view>;

// To PCRE2, \h and \v are kinds of white space.
constexpr Respelling kEscapes[] = {{"s", kWhiteSpace},
                                   {"S", R"(\P{White_Space})"},
                                   {"h", R"(\p{ASCII_Hex_Digit})"},
                                   {"H", R"(\P{ASCII_Hex_Digit})"},
                                   {"v", R"(\x0B)"}};
constexpr std::string_view kEscapesWithSameMeaning = "aAdDefnrtzZ";

// In Ruby's syntax, the option m lets a dot match a newline.
constexpr Respelling kGroupOpenings[] = {{"?:", "?:"},   {"?=", "?="},     {"?!", "?!"},
                                         {"?>", "?>"},   {"?<=", "?<="},   {"?<!", "?<!"},
                                         {"?i:", "?i:"}, {"?-i:", "?-i:"}, {"?m:", "?s:"}};

// The members of a character class between its brackets, or between two &&.
struct ClassUnion {
  // `member` is a character, an escape, or the translation of a nested class.
  void Add(std::string_view member) {
    if (member.starts_with("[^") || member.starts_with("(?")) {
      nested.emplace_back(member);
    } else {
      plain += member.starts_with('[') ? member.substr(1, member.size() - 2) : member;
    }
  }

  std::string Pattern() && {
    if (nested.empty()) return StrCat("[", plain, "]");
    if (!plain.empty()) nested.push_back(StrCat("[", plain, "]"));
    return StrCat("(?:", absl::StrJoin(nested, "|"), ")");
  }

  std::string plain;
  std::vector<std::string> nested;
};

class Translator {
 public:
  explicit Translator(std::string_view pattern) : rest_(pattern) {}

  StatusOr<std::string> Translate() && {
    // Elsewhere, Oniguruma lets (?i) open a group that swallows the later alternatives.
    if (Take("(?i)")) result_ = "(?i)";
    while (!rest_.empty()) ABSL_RETURN_IF_ERROR(TranslateNext());
    return std::move(result_);
  }

 private:
  bool Take(std::string_view text) { return absl::ConsumePrefix(&rest_, text); }

  std::string_view TakeBytes(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view TakeCharacter() {
    size_t size = 1;
    while (size < rest_.size() && (rest_[size] & 0xC0) == 0x80) ++size;
    return TakeBytes(size);
  }

  Status TranslateNext() {
    if (Take("(")) return OpenGroup();
    if (TranslateInterval()) return OkStatus();
    if (absl::StrContains("*+?|", rest_[0])) {
      result_ += TakeCharacter();
    } else if (Take(")")) {
      if (open_groups_.empty()) return BadInput("unmatched closing parenthesis");
      last_atom_ = open_groups_.back();
      open_groups_.pop_back();
      result_ += ')';
    } else {
      last_atom_ = result_.size();
      ABSL_ASSIGN_OR_RETURN(const std::string atom, Atom());
      result_ += atom;
    }
    return OkStatus();
  }

  Status OpenGroup() {
    open_groups_.push_back(result_.size());
    result_ += '(';
    if (!rest_.starts_with('?') && !rest_.starts_with('*')) return OkStatus();
    for (const auto& [from, to] : kGroupOpenings) {
      if (!Take(from)) continue;
      result_ += to;
      return OkStatus();
    }
    return BadInput("npuc does not translate the group (", TakeCharacter(), TakeCharacter());
  }

  // In Ruby's syntax, a{1,3}+ is not possessive and a{2}? is not lazy: each repeats the repetition.
  bool TranslateInterval() {
    if (!rest_.starts_with('{')) return false;
    const size_t end = rest_.find_first_not_of("0123456789,", 1);
    if (end == std::string_view::npos || rest_[end] != '}') return false;
    const std::string_view bounds = rest_.substr(1, end - 1);
    if (bounds.empty() || bounds == ",") return false;
    rest_.remove_prefix(end + 1);
    absl::StrAppend(&result_, bounds.starts_with(',') ? "{0" : "{", bounds, "}");
    if (rest_.starts_with('+') || (rest_.starts_with('?') && !absl::StrContains(bounds, ',')))
      result_.insert(last_atom_, "(?:") += ')';
    return true;
  }

  StatusOr<std::string> Atom() {
    if (Take("\\")) return Escape(/*is_in_class=*/false);
    if (Take("[")) return Class(/*depth=*/0);
    if (Take("^")) return "(?m:^)";
    if (Take("$")) return "(?m:$)";
    if (Take("{")) return "\\{";
    return std::string(TakeCharacter());
  }

  StatusOr<std::string> Escape(bool is_in_class) {
    for (const auto& [from, to] : kEscapes) {
      if (Take(from)) return std::string(to);
    }
    if (Take("u")) return StrCat("\\x{", TakeBytes(4), "}");
    if (Take("x{")) return StrCat("\\x{", TakeBytes(rest_.find('}')));
    if (Take("x")) return StrCat("\\x", TakeBytes(2));
    if (Take("p{")) return Property(/*is_negated=*/Take("^"));
    if (Take("P{")) return Property(/*is_negated=*/!Take("^"));
    const std::string_view letter = TakeCharacter();
    if (letter == "w" || letter == "W") {
      // Outside a class, Oniguruma also counts Latin-1's superscripts and fractions.
      return StrCat(letter == "W" ? "[^" : "[", R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc})",
                    is_in_class ? "" : R"(\xB2\xB3\xB9\xBC-\xBE)", "]");
    }
    if (letter.empty() ||
        (absl::ascii_isalnum(letter[0]) && !absl::StrContains(kEscapesWithSameMeaning, letter)))
      return BadInput("npuc does not translate the escape \\", letter);
    return StrCat("\\", letter);
  }

  // To PCRE2, a script's bare name includes the characters that it shares with other scripts.
  StatusOr<std::string> Property(bool is_negated) {
    const std::string_view name = TakeBytes(rest_.find('}'));
    if (!Take("}")) return BadInput("a \\p{ is not closed");
    const bool is_script = Pcre::Compile(StrCat("\\p{sc:", name, "}")).ok();
    return StrCat(is_negated ? "\\P{" : "\\p{", is_script ? "sc:" : "", name, "}");
  }

  StatusOr<std::string> ClassMember(int depth) {
    if (rest_.empty()) return BadInput("a character class is not closed");
    if (rest_.starts_with("[:")) return BadInput("npuc does not translate POSIX classes");
    if (Take("[")) return Class(depth + 1);
    if (Take("\\")) return Escape(/*is_in_class=*/true);
    return Take("-") ? "-" : Pcre::Literal(TakeCharacter());
  }

  // PCRE2 has neither nested classes nor &&, so these become alternatives and lookaheads.
  StatusOr<std::string> Class(int depth) {
    constexpr int kDeepest = 16;
    if (depth > kDeepest) return BadInput("its character classes are nested too deeply");
    const bool is_negated = Take("^");
    std::string conditions;
    ClassUnion members;
    if (Take("]")) members.Add("\\]");
    while (!Take("]")) {
      if (Take("&&")) {
        absl::StrAppend(&conditions, "(?=", std::exchange(members, {}).Pattern(), ")");
        continue;
      }
      ABSL_ASSIGN_OR_RETURN(const std::string member, ClassMember(depth));
      members.Add(member);
    }
    if (conditions.empty() && members.nested.empty())
      return StrCat(is_negated ? "[^" : "[", members.plain, "]");
    const std::string all = conditions + std::move(members).Pattern();
    return is_negated ? StrCat("(?:(?!", all, ")(?s:.))") : StrCat("(?:", all, ")");
  }

  std::string_view rest_;
  std::string result_;
  // Offsets in `result_`.
  size_t last_atom_ = 0;
  std::vector<size_t> open_groups_;
};

}  // namespace

StatusOr<std::string> TranslateOniguruma(std::string_view pattern) {
  ABSL_ASSIGN_OR_RETURN(std::string translated, Translator(pattern).Translate());
  ABSL_ASSIGN_OR_RETURN(const Pcre compiled, Pcre::Compile(translated));
  if (compiled.MayMatchEmpty()) return BadInput("it may match an empty text");
  return translated;
}

}  // namespace npuc
