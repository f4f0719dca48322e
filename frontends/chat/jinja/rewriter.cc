#include "frontends/chat/jinja/rewriter.h"

#include <algorithm>
#include <map>
#include <optional>

#include "frontends/chat/jinja/builtins.h"
#include "frontends/chat/jinja/names.h"
#include "frontends/chat/jinja/parser.h"
#include "frontends/chat/jinja/rules.h"

namespace npuc::jinja {
namespace {

// A rule may repeat an operand, so nested rewrites grow exponentially.
constexpr int64_t kMostNodes = 200'000;

struct ParsedRule {
  const Rule* rule;
  Expr pattern;
  Expr replacement;
};

const std::vector<ParsedRule>& ParsedRules() {
  static const std::vector<ParsedRule> all = [] {
    std::vector<ParsedRule> parsed;
    for (const Rule& rule : Rules())
      parsed.push_back({&rule, ParseExpression(rule.pattern), ParseExpression(rule.replacement)});
    return parsed;
  }();
  return all;
}

// Python finds a dict's method before its key, so a.items is not a['items'].
bool IsDictMethod(std::string_view name) {
  return name == "items" || name == "keys" || name == "values" || name == "get" || name == "copy";
}

// Spells a.key as a['key'], if both mean the same.
std::optional<Expr> AsIndex(const Expr& expr) {
  if (expr.kind != Expr::Kind::kAttribute || IsDictMethod(expr.text)) return std::nullopt;
  return Expr{Expr::Kind::kIndex, "", {expr.operands[0], {Expr::Kind::kString, expr.text}}};
}

bool Bind(const Expr& pattern, const Expr& expr, Match& match) {
  using enum Expr::Kind;
  if (pattern.kind == kName) return match.holes.emplace(pattern.text, &expr).second;
  if (pattern.kind != expr.kind || pattern.text != expr.text) return false;
  size_t used = 0;
  for (size_t i = 0; i < pattern.operands.size(); ++i) {
    const Expr& parameter = pattern.operands[i];
    const Expr* given = FindArgument(expr, i, parameter.kind == kKeyword ? parameter.text : "");
    used += given ? 1 : 0;
    if (parameter.kind == kKeyword) {
      match.holes[parameter.text] = given ? given : parameter.operands.data();
    } else if (!given || !Bind(parameter, *given, match)) {
      return false;
    }
  }
  return used == expr.operands.size();
}

std::string Describe(const Expr& expr) {
  static const std::map<Expr::Kind, std::string_view> nouns = {
      {Expr::Kind::kFilter, "filter"},   {Expr::Kind::kTest, "test"},
      {Expr::Kind::kMethod, "method"},   {Expr::Kind::kCall, "function"},
      {Expr::Kind::kBinary, "operator"}, {Expr::Kind::kAttribute, "loop's attribute"}};
  return StrCat("the ", nouns.at(expr.kind), " '", expr.text, "'");
}

class Rewriter {
  using enum Expr::Kind;

 public:
  Rewriter(const Block& source, Faults& faults, Names& unsupported)
      : source_(source), types_(source), faults_(faults), unsupported_(unsupported) {}

  StatusOr<Block> Run() && {
    // A variable is assigned before the test that asks for its flag is seen.
    while (true) {
      const size_t known = flagged_.size();
      nodes_ = 0;
      Block result = Rewrite(source_);
      if (nodes_ > kMostNodes) return BadInput("its expressions are nested too deeply");
      if (flagged_.size() == known) return result;
    }
  }

 private:
  static std::string FlagOf(std::string_view variable) {
    return StrCat("npuc_", variable, "_is_none");
  }

  Expr IsNone(const Expr& expr) {
    return types_.Of(expr) & type::kNone ? Value({kTest, "none", {expr}})
                                         : Expr{kConstant, "false"};
  }

  Expr FlagArgument(std::string_view parameter, const Expr& value) {
    return {kKeyword, FlagOf(parameter), {IsNone(value)}};
  }

  Expr CallMacro(const Statement& macro, const Expr& call) {
    Expr result = Native(call);
    for (size_t i = 0; i < macro.targets.size(); ++i) {
      const Expr* given = FindArgument(call, i, macro.targets[i].text);
      if (given && flagged_.contains(macro.targets[i].text))
        result.operands.push_back(FlagArgument(macro.targets[i].text, *given));
    }
    return result;
  }

  Block Rewrite(const Block& block) {
    Block result;
    for (const Statement& statement : block) {
      const bool is_set = statement.kind == Statement::Kind::kSet && statement.targets.size() == 1;
      if (is_set && statement.targets[0].kind == kName &&
          flagged_.contains(statement.targets[0].text))
        result.push_back(Set(FlagOf(statement.targets[0].text), IsNone(statement.value)));
      result.push_back(Rewrite(statement));
    }
    return result;
  }

  Statement Rewrite(const Statement& statement) {
    Statement result{statement.kind, statement.text};
    for (const Expr& target : statement.targets) result.targets.push_back(Native(target));
    result.value = statement.kind == Statement::Kind::kIf ? Condition(statement.value)
                   : statement.kind == Statement::Kind::kOutput
                       ? ValueAs("printed", statement.value)
                       : Value(statement.value);
    result.filter = Condition(statement.filter);
    for (const Expr& target : statement.targets) {
      if (statement.kind == Statement::Kind::kSet || !flagged_.contains(target.text)) continue;
      if (statement.kind == Statement::Kind::kMacro) {
        result.targets.push_back(FlagArgument(
            target.text, target.kind == kKeyword ? target.operands[0] : Expr{kConstant, "false"}));
      } else {
        // An item or a captured text is never undefined.
        result.body.push_back(Set(FlagOf(target.text), {kTest, "none", {Name(target.text)}}));
      }
    }
    std::ranges::move(Rewrite(statement.body), std::back_inserter(result.body));
    result.otherwise = Rewrite(statement.otherwise);
    return result;
  }

  Expr Fill(const Expr& replacement, const Match& match) {
    if (const auto hole = match.holes.find(replacement.text);
        replacement.kind == kName && hole != match.holes.end()) {
      ForEachExpr(*hole->second, [&](const Expr&) { ++nodes_; });
      return hole->second->is_absent() ? Expr{kConstant, "none"} : *hole->second;
    }
    Expr filled{replacement.kind, replacement.text, {}, match.whole.is_grouped};
    for (const Expr& operand : replacement.operands)
      filled.operands.push_back(Fill(operand, match));
    return filled;
  }

  // The replacement of the first rule that applies.
  std::optional<Expr> Apply(const Expr& expr) {
    if (nodes_ > kMostNodes) return std::nullopt;
    if (expr.Is(kTest, "defined")) {
      if (const std::optional<Expr> index = AsIndex(expr.operands[0]))
        return Apply({kTest, expr.text, {*index}});
    }
    for (const auto& [rule, pattern, replacement] : ParsedRules()) {
      Match match{expr, types_};
      if (!Bind(pattern, expr, match) || !rule->applies(match)) continue;
      if (!rule->fault.empty()) faults_.insert(rule->fault);
      return Fill(replacement, match);
    }
    return std::nullopt;
  }

  Expr Condition(const Expr& expr) {
    if (expr.Is(kBinary, "and") || expr.Is(kBinary, "or")) {
      Expr result{kBinary, expr.text, {}, expr.is_grouped};
      for (const Expr& operand : expr.operands) result.operands.push_back(Condition(operand));
      return result;
    }
    if (expr.is_absent()) return expr;
    const std::optional<Expr> replacement = Apply({kCall, "condition", {expr}});
    return replacement ? Value(*replacement) : Value(expr);
  }

  // `use` is a call that only the rules know.
  Expr ValueAs(const char* use, const Expr& expr) {
    const std::optional<Expr> replacement = Apply({kCall, use, {expr}});
    return Value(replacement ? *replacement : expr);
  }

  Expr Value(const Expr& expr) {
    if (expr.Is(kCall, "native") && expr.operands.size() == 1) return Native(expr.operands[0]);
    if (expr.Is(kCall, "none_flag") && expr.operands.size() == 1)
      return Name(FlagOf(*flagged_.insert(expr.operands[0].text).first));
    if (const std::optional<Expr> replacement = Apply(expr)) return Value(*replacement);
    if (const Statement* macro = types_.MacroOf(expr)) return CallMacro(*macro, expr);
    const bool calls_variable =
        expr.kind == kCall && (expr.text.starts_with("npuc_") || types_.IsAssigned(expr.text));
    if (!calls_variable && !IsBuiltIn(expr)) unsupported_.insert(Describe(expr));
    return Native(expr);
  }

  // Rewrites just the operands.
  Expr Native(const Expr& expr) {
    Expr result{expr.kind, expr.text, {}, expr.is_grouped};
    for (const Expr& operand : expr.operands) {
      const size_t position = result.operands.size();
      if (expr.Is(kUnary, "not") || (expr.kind == kConditional && position == 1)) {
        result.operands.push_back(Condition(operand));
      } else if (expr.Is(kBinary, "~")) {
        result.operands.push_back(ValueAs("concatenated", operand));
      } else if (!expr.field().empty() && operand.kind == kIndex &&
                 !(types_.Of(operand.operands[0]) & type::kStr)) {
        // In a[i].key, Jinja too fails if the list lacks the item.
        result.operands.push_back(Native(operand));
      } else {
        result.operands.push_back(Value(operand));
      }
    }
    return result;
  }

  const Block& source_;
  const TypeAnalysis types_;
  Faults& faults_;
  Names& unsupported_;
  // The variables that have a flag beside them, which tells none from undefined.
  Names flagged_;
  int64_t nodes_ = 0;
};

}  // namespace

StatusOr<Block> RewriteExpressions(const Block& block, Faults& faults, Names& unsupported) {
  return Rewriter(block, faults, unsupported).Run();
}

}  // namespace npuc::jinja
