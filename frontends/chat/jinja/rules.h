// The rewrites of expressions that the runtimes lack or misread.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "frontends/chat/jinja/syntax.h"
#include "frontends/chat/jinja/types.h"

namespace npuc::jinja {

// An expression that has a rule's pattern.
struct Match {
  const Expr& operator[](std::string_view hole) const { return *holes.find(hole)->second; }
  bool MayBe(std::string_view hole, Types some) const {
    return (types.Of((*this)[hole]) & some) != 0;
  }
  bool IsOnly(std::string_view hole, Types some) const {
    return MayBe(hole, some) && !MayBe(hole, ~some);
  }

  const Expr& whole;
  const TypeAnalysis& types;
  std::map<std::string, const Expr*, std::less<>> holes = {};
};

// Pattern and replacement are Jinja, and to Jinja itself they mean the same. Each name in a pattern
// is a hole, and a keyword is a parameter with its default. a[b] also matches a.key. A replacement
// is rewritten in turn. These calls are not Jinja's:
//
//   native(e)        e itself stays as it is, but not its operands
//   condition(e)     e, where only its truth counts
//   concatenated(e)  e, as an operand of ~
//   printed(e)       e, between {{ and }}
//   none_flag(x)     a variable that says whether the variable x holds none
struct Rule {
  // Empty if the rule only leads to others.
  std::string_view fault;
  std::string_view pattern;
  std::string_view replacement;
  bool (*applies)(const Match&) = [](const Match&) { return true; };
};

// The first rule that applies counts.
std::span<const Rule> Rules();

}  // namespace npuc::jinja
