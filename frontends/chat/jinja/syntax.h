// The syntax tree of a chat template.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"

namespace npuc::jinja {

struct Expr {
  // clang-format off
  enum class Kind : uint8_t {
    kAbsent,       //                    an omitted part, such as a bound of a slice
    kString,       // 'text'             `text` is the value, without quotes and escapes
    kNumber,       // text
    kConstant,     // text               true, false or none
    kName,         // text
    kList,         // [a, b]
    kTuple,        // (a, b)
    kDict,         // {a: b, c: d}
    kAttribute,    // a.text
    kIndex,        // a[b]
    kSlice,        // a[b:c:d]
    kCall,         // text(a, b)
    kMethod,       // a.text(b, c)
    kFilter,       // a|text(b, c)
    kTest,         // a is text(b)
    kKeyword,      // text=a             among arguments or parameters
    kUnary,        // text a
    kBinary,       // a text b
    kConditional,  // a if b else c
  };
  // clang-format on

  bool Is(Kind other, std::string_view spelling) const { return kind == other && text == spelling; }
  bool is_absent() const { return kind == Kind::kAbsent; }
  // The value of an integer literal, with its sign.
  std::optional<int64_t> AsInteger() const;
  // The key that a.key or a['key'] reads. Empty for any other expression.
  std::string_view field() const;

  Kind kind = Kind::kAbsent;
  std::string text = {};
  // a, b, c and so on.
  std::vector<Expr> operands = {};
  // Whether the source has parentheses around the expression.
  bool is_grouped = false;
};

// The operand of `call` at `position`, or the value of its `keyword`. Null if it has neither.
const Expr* FindArgument(const Expr& call, size_t position, std::string_view keyword);

inline Expr Name(std::string name) { return {Expr::Kind::kName, std::move(name)}; }

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  // clang-format off
  enum class Kind : uint8_t {
    kOutput,      // {{ value }}, or plain text as a string
    kComment,     // {# text #}
    kIf,          // {% if value %} body {% else %} otherwise {% endif %}
    kFor,         // {% for targets in value if filter %} body {% else %} otherwise {% endfor %}
    kSet,         // {% set targets = value %}
    kCapture,     // {% set targets %} body {% endset %}
    kMacro,       // {% macro text(targets) %} body {% endmacro %}
    kGeneration,  // {% generation %} body {% endgeneration %}
    kJump,        // {% text %}, which is break or continue
  };
  // clang-format on

  Kind kind;
  std::string text = {};
  // Names. `set` also takes a namespace's attribute, and `macro` takes keywords.
  std::vector<Expr> targets = {};
  Expr value = {};
  Expr filter = {};
  Block body = {};
  Block otherwise = {};
};

inline Statement Set(std::string name, Expr value) {
  return {
      .kind = Statement::Kind::kSet, .targets = {Name(std::move(name))}, .value = std::move(value)};
}

using Names = std::set<std::string, std::less<>>;

// The runtimes' faults that a template runs into, by their names in docs/4-reference/templates.md.
using Faults = std::set<std::string_view>;

// Each visits a node before the nodes inside it.
void ForEachStatement(const Block& block, absl::FunctionRef<void(const Statement&)> visit);
void ForEachExpr(const Expr& expr, absl::FunctionRef<void(const Expr&)> visit);
void ForEachExpr(const Block& block, absl::FunctionRef<void(const Expr&)> visit);

}  // namespace npuc::jinja
