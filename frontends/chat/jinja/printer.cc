#include "frontends/chat/jinja/printer.h"

#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace npuc::jinja {
namespace {

using absl::StrCat;

// The levels at which Jinja and the runtimes agree. To the runtimes, `~` takes in everything up to
// the next `or`, a test ends a comparison, and a filter takes in a product on either side.
enum class Precedence : uint8_t {
  kConditional,
  kConcatenation,
  kOr,
  kAnd,
  kNot,
  kComparison,
  kSum,
  kProduct,
  kFilter,
  kSigned,
  kCall,
  kPostfix,
};

Precedence PrecedenceOf(const Expr& expr) {
  using enum Precedence;
  switch (expr.kind) {
    case Expr::Kind::kConditional:
      return kConditional;
    case Expr::Kind::kTest:
      return kComparison;
    case Expr::Kind::kFilter:
      return kFilter;
    case Expr::Kind::kUnary:
      return expr.text == "not" ? kNot : kSigned;
    case Expr::Kind::kCall:
    case Expr::Kind::kNumber:
      return kCall;
    case Expr::Kind::kBinary:
      break;
    default:
      return kPostfix;
  }
  if (expr.text == "~") return kConcatenation;
  if (expr.text == "or") return kOr;
  if (expr.text == "and") return kAnd;
  if (expr.text == "+" || expr.text == "-") return kSum;
  return expr.text.find_first_of("*/%") == 0 ? kProduct : kComparison;
}

// Jinja would take an `if` behind such an expression for the test's argument.
bool EndsWithTest(const Expr& expr) {
  const bool is_operator = expr.kind == Expr::Kind::kUnary || expr.kind == Expr::Kind::kBinary;
  return is_operator ? EndsWithTest(expr.operands.back()) : expr.kind == Expr::Kind::kTest;
}

std::string Quoted(std::string_view text) {
  return StrCat(
      "'",
      absl::StrReplaceAll(
          text, {{"\\", "\\\\"}, {"'", "\\'"}, {"\n", "\\n"}, {"\r", "\\r"}, {"\t", "\\t"}}),
      "'");
}

class Printer {
  using enum Expr::Kind;

 public:
  explicit Printer(Faults& faults) : faults_(faults) {}

  std::string Run(const Block& block) && {
    PrintBlock(block);
    return std::move(text_);
  }

 private:
  void PrintBlock(const Block& block) {
    ++depth_;
    for (const Statement& statement : block) PrintStatement(statement);
    --depth_;
  }

  void Line(std::string_view line) {
    absl::StrAppend(&text_, std::string(depth_, '\t'), line, "\n");
  }

  template <typename... Pieces>
  void Tag(const Pieces&... pieces) {
    Line(StrCat("{%- ", pieces..., " %}"));
  }

  void PrintStatement(const Statement& statement) {
    const std::string targets = Items(statement.targets);
    switch (statement.kind) {
      case Statement::Kind::kOutput:
        return Line(StrCat("{{- ", Text(statement.value), " }}"));
      case Statement::Kind::kComment:
        return Line(StrCat("{#- ", statement.text, " #}"));
      case Statement::Kind::kJump:
        return Tag(statement.text);
      case Statement::Kind::kSet:
        return Tag("set ", targets, " = ", Text(statement.value));
      case Statement::Kind::kIf:
        return PrintIf("if ", statement);
      case Statement::Kind::kFor:
        Tag("for ", targets, " in ", Operand(statement.value, Precedence::kConcatenation),
            statement.filter.is_absent() ? "" : " if " + Text(statement.filter));
        return PrintRest(statement, "endfor");
      case Statement::Kind::kCapture:
        Tag("set ", targets);
        return PrintRest(statement, "endset");
      case Statement::Kind::kMacro:
        Tag("macro ", statement.text, "(", targets, ")");
        return PrintRest(statement, "endmacro");
      case Statement::Kind::kGeneration:
        Tag("generation");
        return PrintRest(statement, "endgeneration");
    }
  }

  void PrintIf(std::string_view word, const Statement& branch) {
    Tag(word, Operand(branch.value, Precedence::kConcatenation));
    if (branch.otherwise.size() != 1 || branch.otherwise[0].kind != Statement::Kind::kIf)
      return PrintRest(branch, "endif");
    PrintBlock(branch.body);
    PrintIf("elif ", branch.otherwise[0]);
  }

  void PrintRest(const Statement& statement, std::string_view end) {
    PrintBlock(statement.body);
    if (!statement.otherwise.empty()) Tag("else");
    PrintBlock(statement.otherwise);
    Tag(end);
  }

  std::string Grouped(const Expr& expr) {
    if (!expr.is_grouped) faults_.insert("precedence");
    return StrCat("(", Text(expr), ")");
  }

  std::string Operand(const Expr& expr, Precedence lowest) {
    return PrecedenceOf(expr) < lowest ? Grouped(expr) : Text(expr);
  }

  std::string Items(std::span<const Expr> items, bool are_pairs = false) {
    std::string text;
    for (size_t i = 0; i < items.size(); ++i)
      absl::StrAppend(&text, i == 0 ? "" : are_pairs && i % 2 == 1 ? ": " : ", ", Text(items[i]));
    return text;
  }

  // The operands after the first, in parentheses.
  std::string Arguments(const Expr& expr) {
    if (expr.operands.size() == 1 && expr.kind != kMethod) return "";
    return StrCat("(", Items(std::span(expr.operands).subspan(1)), ")");
  }

  std::string Test(const Expr& test, std::string_view is) {
    return StrCat(Operand(test.operands[0], Precedence::kFilter), is, test.text, Arguments(test));
  }

  std::string Binary(const Expr& expr) {
    using enum Precedence;
    const Precedence own = PrecedenceOf(expr);
    const Precedence tighter = own == kConcatenation ? kProduct
                               : own == kProduct     ? kSigned
                                                     : Precedence(static_cast<int>(own) + 1);
    const Expr& left = expr.operands[0];
    const bool is_chain = own != kComparison && PrecedenceOf(left) == own;
    return StrCat(is_chain ? Text(left) : Operand(left, tighter), " ", expr.text, " ",
                  Operand(expr.operands[1], tighter));
  }

  std::string Text(const Expr& expr) {
    const std::vector<Expr>& operands = expr.operands;
    const auto base = [&] { return Operand(operands[0], Precedence::kPostfix); };
    switch (expr.kind) {
      case kAbsent:
      case kNumber:
      case kConstant:
      case kName:
        return expr.text;
      case kString:
        return Quoted(expr.text);
      case kTuple:
        if (operands.size() > 1) return StrCat("(", Items(operands), ")");
        [[fallthrough]];
      case kList:
        return StrCat("[", Items(operands), "]");
      case kDict:
        return StrCat("{", Items(operands, /*are_pairs=*/true), "}");
      case kAttribute:
        return StrCat(base(), ".", expr.text);
      case kIndex:
        return StrCat(base(), "[", Text(operands[1]), "]");
      case kSlice:
        return StrCat(base(), "[", Text(operands[1]), ":", Text(operands[2]),
                      operands[3].is_absent() ? "" : ":", Text(operands[3]), "]");
      case kCall:
        return StrCat(expr.text, "(", Items(operands), ")");
      case kMethod:
        return StrCat(base(), ".", expr.text, Arguments(expr));
      case kFilter:
        return StrCat(Operand(operands[0], Precedence::kFilter), "|", expr.text, Arguments(expr));
      case kTest:
        return Test(expr, " is ");
      case kKeyword:
        return StrCat(expr.text, "=", Text(operands[0]));
      case kUnary:
        if (expr.text != "not") return expr.text + Operand(operands[0], Precedence::kCall);
        return operands[0].kind == kTest ? Test(operands[0], " is not ")
                                         : "not " + Operand(operands[0], Precedence::kNot);
      case kBinary:
        return Binary(expr);
      case kConditional:
        return StrCat(EndsWithTest(operands[0]) ? Grouped(operands[0])
                                                : Operand(operands[0], Precedence::kConcatenation),
                      " if ", Operand(operands[1], Precedence::kConcatenation),
                      operands[2].is_absent() ? "" : " else ", Text(operands[2]));
    }
    return "";
  }

  Faults& faults_;
  std::string text_;
  int depth_ = -1;
};

}  // namespace

std::string Print(const Block& block, Faults& faults) { return Printer(faults).Run(block); }

}  // namespace npuc::jinja
