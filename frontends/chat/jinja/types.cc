#include "frontends/chat/jinja/types.h"

#include <algorithm>
#include <initializer_list>

#include "frontends/chat/jinja/names.h"

namespace npuc::jinja {
namespace {

using namespace type;

bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

// The types of what a loop over `types` gives.
Types ElementsOf(Types types) {
  Types elements = 0;
  if (types & kAnyList) elements |= kJson;
  if (types & kRecords) elements |= kRecord;
  if (types & kIntegers) elements |= kInt;
  if (types & (kPieces | kStr | kMarkup | kMapping | kRecord)) elements |= kStr;
  return elements;
}

// The variables that transformers gives a template, and any that a caller adds.
Types OfGlobal(std::string_view name) {
  if (name == "messages") return kRecords;
  if (name == "tools" || name == "documents") return kRecords | kNone;
  if (name == "add_generation_prompt") return kBool;
  if (name == "bos_token" || name == "eos_token") return kStr;
  return kJson | kUndefined;
}

}  // namespace

TypeAnalysis::TypeAnalysis(const Block& block) : free_(FreeIn(block)) {
  ForEachExpr(block, [&](const Expr& expr) { reads_tool_calls_ |= expr.text == "tool_calls"; });
  ForEachStatement(block, [&](const Statement& statement) {
    if (statement.kind == Statement::Kind::kMacro) macros_[statement.text] = &statement;
  });
  while (std::exchange(has_grown_, false)) {
    ForEachStatement(block, [&](const Statement& statement) { Learn(statement); });
    ForEachExpr(block, [&](const Expr& expr) {
      if (expr.kind == Expr::Kind::kCall) LearnArguments(expr);
    });
  }
}

void TypeAnalysis::Assign(const std::string& variable, Types types) {
  Types& known = assigned_[variable];
  has_grown_ |= (types & ~known) != 0;
  known |= types;
}

void TypeAnalysis::Learn(const Statement& statement) {
  if (statement.kind == Statement::Kind::kMacro) return;
  Types types = statement.kind == Statement::Kind::kCapture ? kStr : Of(statement.value);
  if (statement.kind == Statement::Kind::kFor) types = ElementsOf(types);
  const bool has_keys = statement.value.text == "items" || statement.value.text == "dictsort";
  for (const Expr& target : statement.targets) {
    if (statement.targets.size() > 1)
      types = has_keys && &target == statement.targets.data() ? kStr : kJson;
    Assign(target.kind == Expr::Kind::kAttribute ? "." + target.text : target.text, types);
  }
}

void TypeAnalysis::LearnArguments(const Expr& call) {
  if (call.text == "namespace") {
    for (const Expr& argument : call.operands) Assign("." + argument.text, Of(argument));
  }
  const Statement* macro = MacroOf(call);
  for (size_t i = 0; macro && i < macro->targets.size(); ++i) {
    const Expr& parameter = macro->targets[i];
    const Expr* given = FindArgument(call, i, parameter.text);
    Assign(parameter.text, given                                    ? Of(*given)
                           : parameter.kind == Expr::Kind::kKeyword ? Of(parameter)
                                                                    : kUndefined);
  }
}

const Statement* TypeAnalysis::MacroOf(const Expr& call) const {
  const auto found = macros_.find(call.text);
  return call.kind == Expr::Kind::kCall && found != macros_.end() ? found->second : nullptr;
}

Types TypeAnalysis::OfName(std::string_view name) const {
  const auto found = assigned_.find(name);
  return (found == assigned_.end() ? 0 : found->second) |
         (free_.contains(name) ? OfGlobal(name) : 0);
}

Types TypeAnalysis::OfField(std::string_view field) const {
  if (field == "role") return kStr;
  if (field == "content") return kStr | kAnyList | kUndefined | (reads_tool_calls_ ? kNone : 0);
  if (IsOneOf(field, {"name", "description", "text", "id"})) return kStr | kUndefined;
  if (IsOneOf(field, {"reasoning", "reasoning_content", "thinking"}))
    return kStr | kNone | kUndefined;
  if (field == "type") return kStr | kAnyList | kUndefined;
  if (field == "function") return kRecord | kUndefined;
  if (field == "tool_calls") return kRecords | kNone | kUndefined;
  return kJson | kUndefined;
}

Types TypeAnalysis::OfItem(const Expr& access) const {
  const std::string_view field = access.field();
  if (access.operands[0].Is(Expr::Kind::kName, "loop")) {
    if (field.ends_with("item")) return (kJson & ~kNone) | kUndefined;
    return field == "first" || field == "last" ? kBool : kInt;
  }
  const Types base = Of(access.operands[0]);
  Types types = 0;
  if (const auto found = assigned_.find("." + std::string(field)); base & kNamespace)
    types = found == assigned_.end() ? 0 : found->second;
  if ((base & ~kNamespace) == 0 || (base & kNamespace && !field.empty() && types != 0))
    return types;
  if (!field.empty()) return OfField(field);
  if (base & (kMapping | kRecord)) return kJson | kUndefined;
  const std::optional<int64_t> index = access.operands[1].AsInteger();
  const bool is_present = (index == 0 || index == -1) && (base & ~(kPieces | kRecords)) == 0;
  return ElementsOf(base) | (is_present ? 0 : kUndefined);
}

Types TypeAnalysis::OfBinary(const Expr& expr) const {
  if (expr.text == "~") return kStr;
  if (!IsOneOf(expr.text, {"and", "or", "+", "-", "*", "/", "//", "%", "**"})) return kBool;
  if (expr.text == "/") return kFloat;
  const Types left = Of(expr.operands[0]);
  const Types right = Of(expr.operands[1]);
  if (expr.text == "and") return left | right;
  if (expr.text == "or") return (left & ~(kUndefined | kNone)) | right;
  const Types numbers =
      left & (kInt | kFloat) && right & (kInt | kFloat) ? (left | right) & (kInt | kFloat) : 0;
  if (expr.text == "*") return numbers | ((left | right) & (kStr | kLists));
  if (expr.text != "+") return numbers;
  if (left == kMarkup || right == kMarkup) return kMarkup;
  return numbers | (left & right & kStr) |
         (left & kLists && right & kLists ? (left | right) & kLists : 0) |
         ((left | right) & kMarkup);
}

// Filters, methods and functions that are not listed give a string.
Types TypeAnalysis::OfApplication(const Expr& expr) const {
  const std::string_view name = expr.text;
  const auto operand = [&](size_t i, Types absent) {
    return i < expr.operands.size() ? Of(expr.operands[i]) : absent;
  };
  if (expr.kind == Expr::Kind::kCall) {
    if (name == "native") return operand(0, 0);
    return name == "namespace" ? kNamespace
           : name == "range"   ? kIntegers
           : name == "dict"    ? kMapping
                               : kStr;
  }
  if (IsOneOf(name, {"length", "count", "int", "find", "rfind"})) return kInt;
  if (IsOneOf(name, {"startswith", "endswith"})) return kBool;
  if (IsOneOf(name, {"safe", "e", "escape"})) return kMarkup;
  if (IsOneOf(name, {"split", "rsplit"}) && expr.operands.size() > 1) return kPieces;
  if (IsOneOf(name, {"split", "splitlines", "partition", "rpartition", "items", "keys", "values",
                     "dictsort", "map"}))
    return kAnyList;
  if (IsOneOf(name, {"list", "select", "reject", "selectattr", "rejectattr", "sort", "unique",
                     "reverse"})) {
    const Types subject = operand(0, 0);
    return (subject & kRecords) | (subject & ~(kRecords | kNone | kUndefined) ? kAnyList : 0) |
           (name == "reverse" ? subject & kStr : 0);
  }
  if (IsOneOf(name, {"first", "last", "min", "max"})) return ElementsOf(operand(0, 0)) | kUndefined;
  if (IsOneOf(name, {"default", "d"})) return (operand(0, 0) & ~kUndefined) | operand(1, kStr);
  if (name == "get" && expr.operands.size() > 1) {
    const Expr& key = expr.operands[1];
    return (OfField(key.kind == Expr::Kind::kString ? key.text : "") & ~kUndefined) |
           operand(2, kNone);
  }
  if (IsOneOf(name, {"abs", "pop", "cycle"})) return kJson;
  return kStr;
}

Types TypeAnalysis::Of(const Expr& expr) const {
  switch (expr.kind) {
    case Expr::Kind::kAbsent:
      return kUndefined;
    case Expr::Kind::kString:
      return kStr;
    case Expr::Kind::kNumber:
      return expr.AsInteger() ? kInt : kFloat;
    case Expr::Kind::kConstant:
      return expr.text == "none" ? kNone : kBool;
    case Expr::Kind::kName:
      return OfName(expr.text);
    case Expr::Kind::kList:
    case Expr::Kind::kTuple:
      return kAnyList;
    case Expr::Kind::kDict:
      return expr.operands.empty() ? kMapping : kRecord;
    case Expr::Kind::kAttribute:
    case Expr::Kind::kIndex:
      return OfItem(expr);
    case Expr::Kind::kSlice: {
      const Types whole = Of(expr.operands[0]);
      return (whole & (kStr | kMarkup | kLists) & ~kPieces) | (whole & kPieces ? kAnyList : 0);
    }
    case Expr::Kind::kCall:
    case Expr::Kind::kMethod:
    case Expr::Kind::kFilter:
      return OfApplication(expr);
    case Expr::Kind::kTest:
      return kBool;
    case Expr::Kind::kKeyword:
      return Of(expr.operands[0]);
    case Expr::Kind::kUnary:
      return expr.text == "not" ? kBool : Of(expr.operands[0]) & (kInt | kFloat);
    case Expr::Kind::kBinary:
      return OfBinary(expr);
    case Expr::Kind::kConditional:
      return Of(expr.operands[0]) | Of(expr.operands[2]);
  }
  return kJson | kUndefined;
}

}  // namespace npuc::jinja
