#include "frontends/chat/jinja/lexer.h"

#include <algorithm>
#include <charconv>
#include <format>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "support/utf8.h"

namespace npuc::jinja {
namespace {

bool IsNameCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

class Lexer {
  using enum Token::Kind;

 public:
  Lexer(std::string_view source, Faults& faults) : rest_(source), faults_(faults) {}

  StatusOr<std::vector<Token>> Run() && {
    while (!rest_.empty()) {
      LexText(FindTag());
      if (!rest_.empty()) ABSL_RETURN_IF_ERROR(Within(LexTag(), "line ", line_));
    }
    Add(kEnd, "");
    return std::move(tokens_);
  }

 private:
  void Add(Token::Kind kind, std::string_view text) {
    tokens_.push_back({kind, std::string(text), line_});
  }

  std::string_view Take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    if (!taken.empty()) starts_line_ = taken.back() == '\n';
    return taken;
  }

  std::string_view TakeWhile(bool (*holds)(char)) {
    return Take(std::ranges::find_if_not(rest_, holds) - rest_.begin());
  }

  bool Accept(std::string_view text) {
    return rest_.starts_with(text) && !Take(text.size()).empty();
  }
  void SkipSpace() {
    TakeWhile([](char c) { return absl::ascii_isspace(c); });
  }

  size_t FindTag() const {
    size_t at = rest_.find('{');
    while (at < rest_.size() - 1 && rest_[at + 1] != '{' && rest_[at + 1] != '%' &&
           rest_[at + 1] != '#')
      at = rest_.find('{', at + 1);
    return at < rest_.size() - 1 ? at : rest_.size();
  }

  // Takes the `size` characters before a tag, or before the end.
  void LexText(size_t size) {
    const bool starts_line = starts_line_;
    std::string_view text = Take(size);
    const char control = rest_.size() > 2 ? rest_[2] : ' ';
    const size_t last_line = text.rfind('\n') + 1;
    if (control == '-') {
      text = absl::StripTrailingAsciiWhitespace(text);
    } else if (!rest_.empty() && (last_line > 0 || starts_line) && last_line < text.size() &&
               absl::StripAsciiWhitespace(text.substr(last_line)).empty()) {
      // onnxruntime-genai keeps any tag's indentation, and OpenVINO GenAI drops that of {{ too.
      faults_.insert("white space");
      if (rest_[1] != '{' && control != '+') text = text.substr(0, last_line);
    }
    if (!text.empty()) Add(kText, text);
  }

  Status LexTag() {
    const char opener = Take(2)[1];
    if (Accept("+")) {
      faults_.insert("white space");
    } else {
      Accept("-");
    }
    if (opener == '#') return LexComment();
    if (opener == '%' && AcceptBareTag("raw", /*trims=*/false)) return LexRaw();
    Add(opener == '{' ? kOutputBegin : kStatementBegin, "");
    // Within brackets, }} closes two dicts and not the tag.
    for (int depth = 0;;) {
      SkipSpace();
      if (depth <= 0 && AcceptTagEnd(opener == '{' ? "}}" : "%}", opener != '{')) break;
      ABSL_RETURN_IF_ERROR(LexToken());
      if (const Token& token = tokens_.back(); token.kind == kSymbol) {
        depth += static_cast<int>(token.text.find_first_of("([{") == 0) -
                 static_cast<int>(token.text.find_first_of(")]}") == 0);
      }
    }
    Add(kTagEnd, "");
    return OkStatus();
  }

  // Takes `closer` with its control character, and the white space that it takes away.
  bool AcceptTagEnd(std::string_view closer, bool trims) {
    if (Accept(StrCat("-", closer))) {
      SkipSpace();
      return true;
    }
    const bool keeps_line_break = trims && Accept(StrCat("+", closer));
    if (!keeps_line_break && !Accept(closer)) return false;
    if (keeps_line_break || (trims && Accept("\n"))) faults_.insert("white space");
    return true;
  }

  // Takes the rest of a statement that is just `word`.
  bool AcceptBareTag(std::string_view word, bool trims) {
    std::string_view ahead = absl::StripLeadingAsciiWhitespace(rest_);
    if (!absl::ConsumePrefix(&ahead, word)) return false;
    ahead = absl::StripLeadingAsciiWhitespace(ahead);
    if (!ahead.starts_with("%}") && !ahead.starts_with("-%}")) return false;
    Take(rest_.size() - ahead.size());
    return AcceptTagEnd("%}", trims);
  }

  Status LexComment() {
    size_t end = rest_.find("#}");
    if (end == std::string_view::npos) return BadInput("a comment has no end");
    if (end > 0 && (rest_[end - 1] == '-' || rest_[end - 1] == '+')) --end;
    Add(kComment, absl::StripAsciiWhitespace(Take(end)));
    AcceptTagEnd("#}", /*trims=*/true);
    return OkStatus();
  }

  Status LexRaw() {
    faults_.insert("syntax");
    for (size_t at = rest_.find("{%"); at != std::string_view::npos;
         at = rest_.find("{%", at + 2)) {
      const std::string_view tag = absl::StripPrefix(rest_.substr(at + 2), "-");
      if (!absl::StripLeadingAsciiWhitespace(tag).starts_with("endraw")) continue;
      LexText(at);
      Take(rest_.size() - tag.size());
      if (AcceptBareTag("endraw", /*trims=*/true)) return OkStatus();
      break;
    }
    return BadInput("'raw' has no end");
  }

  Status LexToken() {
    if (rest_.empty()) return BadInput("a tag has no end");
    if (rest_[0] == '\'' || rest_[0] == '"') return LexString();
    if (absl::ascii_isdigit(rest_[0])) return LexNumber();
    if (IsNameCharacter(rest_[0])) {
      Add(kName, TakeWhile(IsNameCharacter));
      return OkStatus();
    }
    for (const std::string_view pair : {"**", "//", "==", "!=", "<=", ">="}) {
      if (!Accept(pair)) continue;
      Add(kSymbol, pair);
      return OkStatus();
    }
    if (std::string_view("+-*/%~<>=.,:|()[]{}").find(rest_[0]) == std::string_view::npos)
      return BadInput("a tag has a character that is no part of Jinja");
    Add(kSymbol, Take(1));
    return OkStatus();
  }

  Status LexNumber() {
    const auto digits = [&] {
      return TakeWhile([](char c) { return absl::ascii_isdigit(c) || c == '_'; });
    };
    const auto has_digit_at = [&](size_t at) {
      return at < rest_.size() && absl::ascii_isdigit(rest_[at]);
    };
    // In messages.0.role, the number has no fraction.
    const bool is_key = tokens_.back().kind == kSymbol && tokens_.back().text == ".";
    std::string written(digits());
    if (!is_key && rest_.starts_with('.') && has_digit_at(1)) {
      written += Take(1);
      written += digits();
    }
    const size_t exponent = rest_.size() > 1 && (rest_[1] == '-' || rest_[1] == '+') ? 2 : 1;
    const bool has_exponent =
        (rest_.starts_with('e') || rest_.starts_with('E')) && has_digit_at(exponent);
    if (has_exponent) {
      written += Take(exponent);
      written += digits();
    }
    std::string plain = absl::StrReplaceAll(written, {{"_", ""}});
    if (double value = 0; has_exponent && absl::SimpleAtod(plain, &value))
      plain = std::format("{:.30f}", value);
    if (plain != written) faults_.insert("syntax");
    Add(kNumber, plain);
    return OkStatus();
  }

  Status LexString() {
    const char quote = Take(1)[0];
    std::string value;
    while (!rest_.empty() && rest_[0] != quote) {
      if (Accept("\\") && !rest_.empty()) {
        ABSL_RETURN_IF_ERROR(LexEscape(value));
      } else {
        value += Take(1);
      }
    }
    if (Take(1).empty()) return BadInput("a string has no end");
    Add(kString, value);
    return OkStatus();
  }

  // Appends what Python makes of the text after a backslash.
  Status LexEscape(std::string& value) {
    constexpr std::string_view kLetters = "\\'\"nrtbfav";
    constexpr std::string_view kMeanings = "\\'\"\n\r\t\b\f\a\v";
    const size_t known = kLetters.find(rest_[0]);
    if (known > kLetters.find('f')) faults_.insert("syntax");
    if (known != std::string_view::npos) {
      Take(1);
      value += kMeanings[known];
      return OkStatus();
    }
    const size_t hex_digits = Accept("x") ? 2 : Accept("u") ? 4 : Accept("U") ? 8 : 0;
    const std::string_view digits = rest_.substr(0, hex_digits > 0 ? hex_digits : 3);
    uint32_t code = 0;
    const size_t count =
        std::from_chars(digits.data(), digits.data() + digits.size(), code, hex_digits > 0 ? 16 : 8)
            .ptr -
        digits.data();
    if (count < hex_digits) return BadInput("an escape in a string has too few digits");
    if (Take(count).empty()) {
      if (!Accept("\n")) value += '\\';
      return OkStatus();
    }
    ABSL_ASSIGN_OR_RETURN(const std::string character, EncodeUtf8(code));
    value += character;
    return OkStatus();
  }

  std::string_view rest_;
  Faults& faults_;
  std::vector<Token> tokens_;
  int line_ = 1;
  bool starts_line_ = true;
};

}  // namespace

StatusOr<std::vector<Token>> Lex(std::string_view source, Faults& faults) {
  return Lexer(absl::StripSuffix(source, "\n"), faults).Run();
}

}  // namespace npuc::jinja
