// The types that a template's expressions may have. A rewrite applies only where its fault can
// show, so most of a template stays as it is.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "frontends/chat/jinja/syntax.h"

namespace npuc::jinja {

// A set of these bits.
using Types = uint32_t;

namespace type {
inline constexpr Types kUndefined = 1 << 0;
inline constexpr Types kNone = 1 << 1;
inline constexpr Types kBool = 1 << 2;
inline constexpr Types kInt = 1 << 3;
inline constexpr Types kFloat = 1 << 4;
inline constexpr Types kStr = 1 << 5;
// A string that `safe` or `escape` has marked.
inline constexpr Types kMarkup = 1 << 6;
inline constexpr Types kMapping = 1 << 7;
// A mapping that is never empty, such as a message or a tool.
inline constexpr Types kRecord = 1 << 8;
inline constexpr Types kNamespace = 1 << 9;
inline constexpr Types kAnyList = 1 << 10;
inline constexpr Types kRecords = 1 << 11;
inline constexpr Types kIntegers = 1 << 12;
// What split() gives: at least one string.
inline constexpr Types kPieces = 1 << 13;

inline constexpr Types kLists = kAnyList | kRecords | kIntegers | kPieces;
inline constexpr Types kJson = kNone | kBool | kInt | kFloat | kStr | kMapping | kAnyList;
}  // namespace type

// Knows a variable's types by its name, wherever it stands, and a field's by the format of chats.
class TypeAnalysis {
 public:
  explicit TypeAnalysis(const Block& block);

  Types Of(const Expr& expr) const;
  // Null unless `call` calls a macro of the template.
  const Statement* MacroOf(const Expr& call) const;
  bool IsAssigned(std::string_view variable) const { return assigned_.contains(variable); }

 private:
  void Learn(const Statement& statement);
  void LearnArguments(const Expr& call);
  void Assign(const std::string& variable, Types types);
  Types OfName(std::string_view name) const;
  Types OfItem(const Expr& access) const;
  Types OfField(std::string_view field) const;
  Types OfBinary(const Expr& expr) const;
  Types OfApplication(const Expr& expr) const;

  Names free_;
  std::map<std::string, const Statement*> macros_;
  // The attribute `x` of any namespace is ".x".
  std::map<std::string, Types, std::less<>> assigned_;
  // Only a message with tool calls can have none for its content.
  bool reads_tool_calls_ = false;
  bool has_grown_ = true;
};

}  // namespace npuc::jinja
