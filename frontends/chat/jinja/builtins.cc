#include "frontends/chat/jinja/builtins.h"

#include <algorithm>

#include "absl/strings/str_split.h"

namespace npuc::jinja {
namespace {

struct Builtins {
  Expr::Kind kind;
  // Separated by spaces.
  std::string_view names;
  // The subject of a filter, test or method counts as an operand.
  size_t least_operands;
  size_t most_operands;
  bool takes_keywords = false;
};

constexpr size_t kMany = 1000;
constexpr Builtins kBuiltins[] = {
    {Expr::Kind::kFilter,
     "count e escape int items last length list lower safe string tojson trim unique", 1, 1},
    {Expr::Kind::kFilter, "join", 1, 2},
    {Expr::Kind::kFilter, "default", 2, 2},
    {Expr::Kind::kTest, "boolean defined float integer iterable mapping none number string", 1, 1},
    {Expr::Kind::kMethod, "items", 1, 1},
    {Expr::Kind::kMethod, "strip lstrip rstrip pop", 1, 2},
    {Expr::Kind::kMethod, "split startswith endswith append", 2, 2},
    {Expr::Kind::kMethod, "get insert", 2, 3},
    {Expr::Kind::kCall, "raise_exception strftime_now joiner", 1, 1},
    {Expr::Kind::kCall, "range", 1, 3},
    {Expr::Kind::kCall, "namespace", 0, kMany, true},
};

bool IsAmong(std::string_view name, std::string_view names) {
  const auto all = absl::StrSplit(names, ' ');
  return std::find(all.begin(), all.end(), name) != all.end();
}

// The filters that take a key, or the name of a filter or test.
bool IsBuiltInMapping(const Expr& filter) {
  const std::vector<Expr>& operands = filter.operands;
  const auto is_key = [](const Expr& key) { return key.text.find('.') == std::string::npos; };
  if (filter.text == "map") {
    return operands.size() > 1 && (operands[1].kind == Expr::Kind::kKeyword
                                       ? is_key(operands[1].operands[0])
                                       : IsBuiltIn({Expr::Kind::kFilter,
                                                    operands[1].text,
                                                    {operands.begin() + 1, operands.end()}}));
  }
  const size_t test = filter.text.ends_with("attr") ? 2 : 1;
  return operands.size() == test + 2 && is_key(operands[1]) && operands[test].text == "equalto";
}

}  // namespace

bool IsBuiltIn(const Expr& expr) {
  using enum Expr::Kind;
  if (expr.kind == kAttribute && expr.operands[0].Is(kName, "loop"))
    return IsAmong(expr.text,
                   "index index0 revindex revindex0 first last length previtem nextitem");
  if (expr.kind == kBinary)
    return expr.text != "**" && !(expr.text == "%" && expr.operands[0].kind == kString);
  if (expr.kind == kFilter && IsAmong(expr.text, "map select reject selectattr rejectattr"))
    return IsBuiltInMapping(expr);
  if (std::ranges::count(kBuiltins, expr.kind, &Builtins::kind) == 0) return true;
  const bool has_keywords = std::ranges::count(expr.operands, kKeyword, &Expr::kind) > 0;
  return std::ranges::any_of(kBuiltins, [&](const Builtins& each) {
    return each.kind == expr.kind && IsAmong(expr.text, each.names) &&
           expr.operands.size() >= each.least_operands &&
           expr.operands.size() <= each.most_operands && (each.takes_keywords || !has_keywords);
  });
}

bool IsReserved(std::string_view name) {
  return IsAmong(name, "null del equalto dictsort map select reject selectattr rejectattr") ||
         std::ranges::any_of(kBuiltins, [&](const Builtins& each) {
           return each.kind == Expr::Kind::kFilter && IsAmong(name, each.names);
         });
}

}  // namespace npuc::jinja
