#include "frontends/chat/jinja/parser.h"

#include <algorithm>
#include <initializer_list>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "frontends/chat/jinja/lexer.h"

namespace npuc::jinja {
namespace {

// Both bound the depth of the tree, and so the stack of everything that walks it.
constexpr int kDeepestNesting = 100;
constexpr size_t kMostTokensInTag = 1000;

// After the first error, every token reads as the end, so that all loops finish.
class Parser {
  using enum Expr::Kind;
  using Words = std::initializer_list<std::string_view>;

 public:
  Parser(std::vector<Token> tokens, Faults& faults) : tokens_(std::move(tokens)), faults_(faults) {}

  StatusOr<Block> Run() && {
    Block block = ParseBlock({});
    ABSL_RETURN_IF_ERROR(status_);
    return block;
  }

 private:
  // Tokens

  const Token& Peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  bool At(Token::Kind kind) const { return Peek().kind == kind; }

  bool At(Words words, size_t ahead = 0) const {
    const Token& token = Peek(ahead);
    return (token.kind == Token::Kind::kName || token.kind == Token::Kind::kSymbol) &&
           std::ranges::count(words, token.text) > 0;
  }

  std::string Take() {
    std::string text = Peek().text;
    ++next_;
    return text;
  }

  bool Accept(std::string_view word) { return At({word}) && !Take().empty(); }

  void Fail(std::string_view reason) {
    status_.Update(BadInput("line ", Peek().line, ": ", reason));
    next_ = tokens_.size();
  }

  void Expect(std::string_view word) {
    if (!Accept(word)) Fail(StrCat("'", word, "' is missing"));
  }

  std::string ExpectName() {
    if (!At(Token::Kind::kName)) Fail("a name is missing");
    return Take();
  }

  void BeginTag() { tag_begin_ = next_++; }

  void EndTag() {
    if (!At(Token::Kind::kTagEnd)) Fail(StrCat("'", Peek().text, "' is not expected here"));
    ++next_;
  }

  [[nodiscard]] auto Nest() {
    if (++depth_ > kDeepestNesting) Fail(StrCat("the nesting is deeper than ", kDeepestNesting));
    return absl::Cleanup([this] { --depth_; });
  }

  // Statements

  // Stops inside the tag that starts with one of `ends`.
  Block ParseBlock(Words ends) {
    const auto nesting = Nest();
    Block block;
    while (!At(Token::Kind::kEnd)) {
      if (At(Token::Kind::kText)) {
        block.push_back({.kind = Statement::Kind::kOutput, .value = {kString, Take()}});
      } else if (At(Token::Kind::kComment)) {
        block.push_back({Statement::Kind::kComment, Take()});
      } else if (At(Token::Kind::kOutputBegin)) {
        BeginTag();
        block.push_back(
            {.kind = Statement::Kind::kOutput, .value = ParseTuple(&Parser::ParseConditional)});
        EndTag();
      } else {
        BeginTag();
        if (At(ends)) return block;
        ParseStatement(block);
        EndTag();
      }
    }
    if (ends.size() > 0) Fail(StrCat("'", *std::rbegin(ends), "' is missing"));
    return block;
  }

  Block ParseBody(Words ends) {
    if (Accept(":")) faults_.insert("syntax");
    EndTag();
    return ParseBlock(ends);
  }

  Block ParseBodyThrough(std::string_view end) {
    Block body = ParseBody({end});
    Expect(end);
    return body;
  }

  void ParseStatement(Block& block) {
    const std::string word = ExpectName();
    if (word == "if") return block.push_back(ParseIf());
    if (word == "for") return block.push_back(ParseFor());
    if (word == "macro") return block.push_back(ParseMacro());
    if (word == "set") return ParseSet(block);
    if (word == "break" || word == "continue")
      return block.push_back({Statement::Kind::kJump, word});
    if (word == "generation")
      return block.push_back(
          {.kind = Statement::Kind::kGeneration, .body = ParseBodyThrough("endgeneration")});
    if (word != "filter") return Fail(StrCat("the runtimes have no statement '", word, "' here"));
    Expr filtered = ParseFilters(ParseFilter(Name(kCaptured)));
    Capture(ParseBodyThrough("endfilter"), block);
    block.push_back({.kind = Statement::Kind::kOutput, .value = std::move(filtered)});
  }

  Statement ParseIf() {
    const auto nesting = Nest();
    Statement branch{.kind = Statement::Kind::kIf, .value = ParseTuple(&Parser::ParseOr)};
    branch.body = ParseBody({"elif", "else", "endif"});
    if (Accept("elif")) {
      branch.otherwise.push_back(ParseIf());
    } else if (Accept("else")) {
      branch.otherwise = ParseBodyThrough("endif");
    } else {
      Expect("endif");
    }
    return branch;
  }

  std::vector<Expr> ParseTargets() {
    const bool is_grouped = Accept("(");
    std::vector<Expr> targets = {Name(ExpectName())};
    if (Accept(".")) return {{kAttribute, ExpectName(), std::move(targets)}};
    while (Accept(",")) targets.push_back(Name(ExpectName()));
    if (!is_grouped) return targets;
    faults_.insert("syntax");
    Expect(")");
    return targets;
  }

  Statement ParseFor() {
    Statement loop{.kind = Statement::Kind::kFor, .targets = ParseTargets()};
    Expect("in");
    loop.value = ParseTuple(&Parser::ParseOr);
    if (Accept("if")) loop.filter = ParseConditional();
    loop.body = ParseBody({"else", "endfor"});
    if (Accept("else")) loop.otherwise = ParseBody({"endfor"});
    Expect("endfor");
    return loop;
  }

  Statement ParseMacro() {
    Statement macro{Statement::Kind::kMacro, ExpectName()};
    ParseArguments(macro.targets);
    for (const Expr& parameter : macro.targets) {
      if (parameter.kind != kName && parameter.kind != kKeyword) Fail("a parameter is no name");
    }
    macro.body = ParseBodyThrough("endmacro");
    return macro;
  }

  void ParseSet(Block& block) {
    Statement set{.kind = Statement::Kind::kSet, .targets = ParseTargets()};
    if (Accept("=")) {
      set.value = ParseTuple(&Parser::ParseConditional);
    } else if (set.targets[0].kind == kName && !At({"|"})) {
      set.kind = Statement::Kind::kCapture;
      set.body = ParseBodyThrough("endset");
    } else {
      set.value = ParseFilters(Name(kCaptured));
      Capture(ParseBodyThrough("endset"), block);
    }
    block.push_back(std::move(set));
  }

  // The runtimes capture a block only into a plain name, and with no filter.
  void Capture(Block body, Block& block) {
    faults_.insert("syntax");
    block.push_back(
        {.kind = Statement::Kind::kCapture, .targets = {Name(kCaptured)}, .body = std::move(body)});
  }

  // Expressions, from the loosest binding to the tightest

  using Level = Expr (Parser::*)();

  // Takes a comma, and says whether another item follows before `closer`.
  bool HasMore(std::string_view closer) {
    if (!Accept(",")) return false;
    const bool is_trailing = At({closer}) || At(Token::Kind::kTagEnd);
    if (is_trailing) faults_.insert("syntax");
    return !is_trailing;
  }

  Expr ParseTuple(Level item, bool is_grouped = false) {
    Expr first = (this->*item)();
    if (!At({","})) return first;
    if (!is_grouped) faults_.insert("syntax");
    Expr tuple{kTuple, "", {std::move(first)}};
    while (HasMore(")")) tuple.operands.push_back((this->*item)());
    return tuple;
  }

  // An initializer list would copy the operands, which takes quadratic time along a chain.
  template <typename... Operands>
  static Expr Make(Expr::Kind kind, std::string text, Operands... operands) {
    Expr expr{kind, std::move(text)};
    (expr.operands.push_back(std::move(operands)), ...);
    return expr;
  }

  Expr ParseConditional() {
    const auto nesting = Nest();
    Expr value = ParseOr();
    while (Accept("if")) {
      Expr condition = ParseOr();
      value = Make(kConditional, "", std::move(value), std::move(condition),
                   Accept("else") ? ParseConditional() : Expr());
    }
    return value;
  }

  Expr ParseChain(Words operators, Level operand) {
    Expr left = (this->*operand)();
    while (At(operators)) {
      std::string symbol = Take();
      left = Make(kBinary, std::move(symbol), std::move(left), (this->*operand)());
    }
    return left;
  }

  Expr ParseOr() { return ParseChain({"or"}, &Parser::ParseAnd); }
  Expr ParseAnd() { return ParseChain({"and"}, &Parser::ParseNot); }

  Expr ParseNot() {
    if (!Accept("not")) return ParseComparison();
    const auto nesting = Nest();
    return Make(kUnary, "not", ParseNot());
  }

  Expr ParseComparison() {
    Expr left = ParseSum();
    Expr all;
    while (At({"==", "!=", "<", "<=", ">", ">=", "in"}) || (At({"not"}) && At({"in"}, 1))) {
      std::string symbol = Accept("not") ? "not " + Take() : Take();
      Expr comparison = Make(kBinary, std::move(symbol), std::move(left), ParseSum());
      left = comparison.operands[1];
      if (!all.is_absent()) faults_.insert("syntax");
      all = all.is_absent() ? std::move(comparison)
                            : Make(kBinary, "and", std::move(all), std::move(comparison));
    }
    return all.is_absent() ? left : all;
  }

  Expr ParseSum() { return ParseChain({"+", "-"}, &Parser::ParseConcatenation); }
  Expr ParseConcatenation() { return ParseChain({"~"}, &Parser::ParseProduct); }
  Expr ParseProduct() { return ParseChain({"*", "/", "//", "%"}, &Parser::ParsePower); }
  Expr ParsePower() { return ParseChain({"**"}, &Parser::ParseFiltered); }
  Expr ParseFiltered() { return ParseFilters(ParseSigned()); }

  Expr ParseSigned() {
    if (!At({"-", "+"})) return ParsePostfix();
    const auto nesting = Nest();
    std::string sign = Take();
    return Make(kUnary, std::move(sign), ParseSigned());
  }

  Expr ParseFilters(Expr value) {
    while (At({"|", "is"}) && FitsTag())
      value = Take() == "|" ? ParseFilter(std::move(value)) : ParseTest(std::move(value));
    return value;
  }

  Expr ParseFilter(Expr value) {
    Expr filter = Make(kFilter, ExpectName(), std::move(value));
    if (At({"("})) ParseArguments(filter.operands);
    return filter;
  }

  Expr ParseTest(Expr value) {
    const bool is_negated = Accept("not");
    Expr test = Make(kTest, ExpectName(), std::move(value));
    if (At({"("})) {
      ParseArguments(test.operands);
    } else if (At(Token::Kind::kString) || At(Token::Kind::kNumber) || At({"[", "{"}) ||
               (At(Token::Kind::kName) && !At({"else", "or", "and"}))) {
      test.operands.push_back(ParsePostfix());
    }
    return is_negated ? Make(kUnary, "not", std::move(test)) : test;
  }

  void ParseArguments(std::vector<Expr>& arguments) {
    Expect("(");
    for (bool has_more = !At({")"}); has_more; has_more = HasMore(")")) {
      if (At(Token::Kind::kName) && At({"="}, 1)) {
        std::string keyword = Take();
        Take();
        arguments.push_back(Make(kKeyword, std::move(keyword), ParseConditional()));
      } else {
        arguments.push_back(ParseConditional());
      }
    }
    Expect(")");
  }

  Expr ParsePostfix() {
    Expr value = ParsePrimary();
    while (At({".", "[", "("}) && FitsTag()) {
      if (Accept("[")) {
        value = ParseSubscript(std::move(value));
      } else if (!Accept(".")) {
        if (value.kind != kName && value.kind != kAttribute)
          Fail("the runtimes call only names and methods");
        value.kind = value.kind == kName ? kCall : kMethod;
        ParseArguments(value.operands);
        if (value.Is(kCall, "dict")) value = AsDict(std::move(value));
      } else if (At(Token::Kind::kNumber)) {
        faults_.insert("syntax");
        value = Make(kIndex, "", std::move(value), Expr{kNumber, Take()});
      } else {
        value = Make(kAttribute, ExpectName(), std::move(value));
      }
    }
    return value;
  }

  // Spells dict(a=1) as {'a': 1}.
  Expr AsDict(Expr call) {
    Expr dict{kDict};
    for (const Expr& argument : call.operands) {
      if (argument.kind != kKeyword) return call;
      dict.operands.insert(dict.operands.end(), {{kString, argument.text}, argument.operands[0]});
    }
    faults_.insert("syntax");
    return dict;
  }

  Expr ParseSubscript(Expr value) {
    const auto bound = [&] { return At({":", "]"}) ? Expr() : ParseConditional(); };
    Expr subscript = Make(kIndex, "", std::move(value), At({":"}) ? Expr() : ParseConditional());
    if (Accept(":")) {
      subscript.kind = kSlice;
      subscript.operands.push_back(bound());
      subscript.operands.push_back(Accept(":") ? bound() : Expr());
    }
    Expect("]");
    return subscript;
  }

  bool FitsTag() {
    if (next_ - tag_begin_ > kMostTokensInTag)
      Fail(StrCat("a tag has more than ", kMostTokensInTag, " tokens"));
    return status_.ok();
  }

  Expr ParsePrimary() {
    if (!FitsTag()) return {};
    if (At({"true", "false", "none", "True", "False", "None"}))
      return {kConstant, absl::AsciiStrToLower(Take())};
    if (At(Token::Kind::kName)) return Name(Take());
    if (At(Token::Kind::kNumber)) return {kNumber, Take()};
    if (At(Token::Kind::kString)) return ParseStrings();
    if (Accept("[")) return ParseItems(kList, "]");
    if (Accept("{")) return ParseItems(kDict, "}");
    if (!Accept("(")) Fail("a value is missing");
    if (!status_.ok()) return {};
    if (At({")"})) faults_.insert("syntax");
    Expr value =
        At({")"}) ? Expr{kTuple} : ParseTuple(&Parser::ParseConditional, /*is_grouped=*/true);
    Expect(")");
    value.is_grouped = true;
    return value;
  }

  Expr ParseStrings() {
    Expr joined{kString, Take()};
    for (; At(Token::Kind::kString); joined.text += Take()) faults_.insert("syntax");
    return joined;
  }

  Expr ParseItems(Expr::Kind kind, std::string_view closer) {
    Expr items{kind};
    for (bool has_more = !At({closer}); has_more; has_more = HasMore(closer)) {
      items.operands.push_back(ParseConditional());
      if (kind != kDict) continue;
      Expect(":");
      items.operands.push_back(ParseConditional());
    }
    Expect(closer);
    return items;
  }

  static constexpr const char* kCaptured = "npuc_captured";

  std::vector<Token> tokens_;
  Faults& faults_;
  size_t next_ = 0;
  size_t tag_begin_ = 0;
  int depth_ = 0;
  Status status_;
};

}  // namespace

StatusOr<Block> Parse(std::string_view source, Faults& faults) {
  ABSL_ASSIGN_OR_RETURN(std::vector<Token> tokens, Lex(source, faults));
  return Parser(std::move(tokens), faults).Run();
}

Block ParseSnippet(std::string_view source) {
  Faults ignored;
  return Parse(source, ignored).value();
}

Expr ParseExpression(std::string_view source) {
  return ParseSnippet(StrCat("{{ ", source, " }}")).front().value;
}

}  // namespace npuc::jinja
