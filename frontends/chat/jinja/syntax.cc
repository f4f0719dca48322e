#include "frontends/chat/jinja/syntax.h"

#include "absl/strings/numbers.h"

namespace npuc::jinja {

std::optional<int64_t> Expr::AsInteger() const {
  if (Is(Kind::kUnary, "-") && operands[0].kind == Kind::kNumber) {
    const std::optional<int64_t> magnitude = operands[0].AsInteger();
    return magnitude ? std::optional(-*magnitude) : std::nullopt;
  }
  int64_t value = 0;
  return kind == Kind::kNumber && absl::SimpleAtoi(text, &value) ? std::optional(value)
                                                                 : std::nullopt;
}

std::string_view Expr::field() const {
  if (kind == Kind::kAttribute) return text;
  if (kind == Kind::kIndex && operands[1].kind == Kind::kString) return operands[1].text;
  return {};
}

const Expr* FindArgument(const Expr& call, size_t position, std::string_view keyword) {
  for (const Expr& argument : call.operands) {
    if (argument.Is(Expr::Kind::kKeyword, keyword)) return argument.operands.data();
  }
  const bool is_given =
      position < call.operands.size() && call.operands[position].kind != Expr::Kind::kKeyword;
  return is_given ? &call.operands[position] : nullptr;
}

void ForEachStatement(const Block& block, absl::FunctionRef<void(const Statement&)> visit) {
  for (const Statement& statement : block) {
    visit(statement);
    ForEachStatement(statement.body, visit);
    ForEachStatement(statement.otherwise, visit);
  }
}

void ForEachExpr(const Expr& expr, absl::FunctionRef<void(const Expr&)> visit) {
  visit(expr);
  for (const Expr& operand : expr.operands) ForEachExpr(operand, visit);
}

void ForEachExpr(const Block& block, absl::FunctionRef<void(const Expr&)> visit) {
  ForEachStatement(block, [&](const Statement& statement) {
    for (const Expr& target : statement.targets) ForEachExpr(target, visit);
    ForEachExpr(statement.value, visit);
    ForEachExpr(statement.filter, visit);
  });
}

}  // namespace npuc::jinja
