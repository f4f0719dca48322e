#include "frontends/chat/jinja/names.h"

#include <utility>

namespace npuc::jinja {
namespace {

bool IsVariable(const Expr& expr) {
  return expr.kind == Expr::Kind::kName || expr.kind == Expr::Kind::kCall;
}

// Walks a block in the order of its execution, and tracks the variables that are surely assigned.
class FreeNameFinder {
 public:
  explicit FreeNameFinder(Names bound) : bound_(std::move(bound)) {}

  Names Run(const Block& block) && {
    Walk(block, {});
    return std::move(free_);
  }

 private:
  void Read(const Expr& expr) {
    ForEachExpr(expr, [&](const Expr& each) {
      if (IsVariable(each) && !bound_.contains(each.text)) free_.insert(each.text);
    });
  }

  // Binds `targets` for the block, and returns the names that are assigned at its end and were not
  // before. Those are unbound again.
  Names Walk(const Block& block, const Names& targets, const Expr& filter = {}) {
    Names added;
    const auto bind = [&](const Names& names) {
      for (const std::string& name : names) {
        if (bound_.insert(name).second) added.insert(name);
      }
    };
    bind(targets);
    Read(filter);
    for (const Statement& statement : block) bind(Walk(statement));
    for (const std::string& name : added) bound_.erase(name);
    return added;
  }

  // Returns the names that the statement surely assigns.
  Names Walk(const Statement& statement) {
    using enum Statement::Kind;
    Read(statement.value);
    for (const Expr& target : statement.targets) {
      for (const Expr& operand : target.operands) Read(operand);
    }
    Names inner =
        statement.kind == kFor || statement.kind == kMacro ? TargetsOf(statement) : Names();
    if (statement.kind == kFor) inner.insert("loop");
    if (statement.kind == kMacro) inner.insert(statement.text);
    Names assigned = Walk(statement.body, inner, statement.filter);
    const Names otherwise = Walk(statement.otherwise, {});
    if (statement.kind == kMacro) return {statement.text};
    if (statement.kind == kSet || statement.kind == kCapture) return TargetsOf(statement);
    std::erase_if(assigned, [&](const std::string& name) {
      return statement.kind != kIf || !otherwise.contains(name);
    });
    return assigned;
  }

  Names bound_;
  Names free_;
};

}  // namespace

Names TargetsOf(const Statement& statement) {
  Names names;
  for (const Expr& target : statement.targets) {
    if (target.kind != Expr::Kind::kAttribute) names.insert(target.text);
  }
  return names;
}

Names AssignedIn(const Block& block) {
  Names names;
  for (const Statement& statement : block) {
    if (statement.kind == Statement::Kind::kMacro) {
      names.insert(statement.text);
    } else if (statement.kind != Statement::Kind::kFor) {
      names.merge(TargetsOf(statement));
      names.merge(AssignedIn(statement.body));
      names.merge(AssignedIn(statement.otherwise));
    }
  }
  return names;
}

Names FreeIn(const Block& block, Names bound) {
  return FreeNameFinder(std::move(bound)).Run(block);
}

void Rename(std::string_view from, const std::string& to, Expr& expr) {
  if (IsVariable(expr) && expr.text == from) expr.text = to;
  for (Expr& operand : expr.operands) Rename(from, to, operand);
}

void Rename(std::string_view from, const std::string& to, Block& block) {
  for (Statement& statement : block) {
    if (statement.kind == Statement::Kind::kMacro && statement.text == from) statement.text = to;
    for (Expr& target : statement.targets) {
      if (target.Is(Expr::Kind::kKeyword, from)) target.text = to;
      Rename(from, to, target);
    }
    Rename(from, to, statement.value);
    Rename(from, to, statement.filter);
    Rename(from, to, statement.body);
    Rename(from, to, statement.otherwise);
  }
}

}  // namespace npuc::jinja
