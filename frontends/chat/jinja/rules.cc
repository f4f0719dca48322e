#include "frontends/chat/jinja/rules.h"

#include <algorithm>

#include "frontends/chat/jinja/builtins.h"

namespace npuc::jinja {
namespace {

using namespace type;
using enum Expr::Kind;
using M = const Match&;

bool IsMissing(M m) { return !IsBuiltIn(m.whole); }
bool MayBeUndefined(M m) { return m.MayBe("a", kUndefined); }
bool MayNeedPrinting(M m) { return m.MayBe("a", ~(kStr | kMarkup)); }
bool MayBeString(M m) { return m.MayBe("a", kStr); }
bool IsNeverUndefined(M m) { return m.MayBe("a", kNone) && !MayBeUndefined(m); }

// Whether `a is defined` has a form that is true of none in a runtime that takes none for
// undefined.
bool CanTellNone(M m) {
  const Expr& a = m["a"];
  return IsNeverUndefined(m) ||
         (m.MayBe("a", kNone) && (a.kind == kAttribute || a.kind == kIndex ||
                                  (a.kind == kName && m.types.IsAssigned(a.text))));
}

// Whether the subject of a test may be both none and undefined.
bool IsSubjectAmbiguous(M m) {
  return (~m.types.Of(m.whole.operands[0]) & (kNone | kUndefined)) == 0;
}

bool IsFalsyLiteral(const Expr& e) {
  return e.Is(kString, "") || e.Is(kNumber, "0") || e.Is(kConstant, "none") ||
         e.Is(kConstant, "false");
}

bool MayBeNegative(M m) {
  bool subtracts = false;
  ForEachExpr(m["a"], [&](const Expr& e) { subtracts |= e.Is(kBinary, "-") || e.Is(kUnary, "-"); });
  return subtracts;
}

bool MayBeBeyondList(M m) {
  return m.IsOnly("b", kInt) && m.MayBe("a", kLists) && (m.types.Of(m.whole) & kUndefined) != 0;
}

// The runtimes neither clamp a list's bounds nor count a string's characters.
bool NeedsSliceHelper(M m) {
  const bool starts_inside = m["b"].is_absent() || m["b"].AsInteger() >= 0;
  const bool ends_inside = m["c"].is_absent() || m["c"].AsInteger().value_or(0) < 0;
  return MayBeString(m) || !starts_inside || !ends_inside;
}

bool HasKnownTest(M m) {
  constexpr std::string_view kTests[] = {"true",   "defined", "undefined", "none",
                                         "string", "mapping", "equalto",   "eq",
                                         "==",     "ne",      "!=",        "in"};
  return IsMissing(m) &&
         (m["test"].Is(kConstant, "none") || std::ranges::count(kTests, m["test"].text) > 0);
}

// clang-format off
constexpr Rule kRules[] = {
    // onnxruntime-genai finds nothing in a string. Splitting by '' would never end.
    {"substring", "a not in b", "not a in b", [](M m) { return m.MayBe("b", ~kLists) || m["b"].kind == kList; }},
    {"substring", "a in b", "b.split(a)|length > 1 if b is string else native(a in b)",
     [](M m) { return m.MayBe("b", kStr) && m["a"].kind == kString && !m["a"].text.empty(); }},
    {"substring", "a in b", "a == '' or b.split(a)|length > 1 if b is string else native(a in b)",
     [](M m) { return m.MayBe("b", kStr) && MayBeString(m); }},

    // OpenVINO GenAI takes none for undefined, and both runtimes print undefined as None.
    {"undefined", "a is undefined", "a is not defined"},
    {"undefined", "a is defined", "true", [](M m) { return m["a"].Is(kName, "strftime_now") || m["a"].Is(kName, "raise_exception"); }},
    {"undefined", "a is defined", "native(a is defined) or native(a is none)", IsNeverUndefined},
    {"undefined", "a is defined", "native(a is defined) or none_flag(a) == true", [](M m) { return m["a"].kind == kName && CanTellNone(m); }},
    {"undefined", "a[b] is defined", "native(native(a[b]) is defined) or (a is mapping and native(b in a))",
     [](M m) { return m.MayBe("b", kStr) && (m.types.Of(m.whole.operands[0]) & kNone) != 0; }},
    {"undefined", "(a if b) is none", "(a is none) if b else false"},
    {"undefined", "(a if b else c) is none", "(a is none) if b else c is none", IsSubjectAmbiguous},
    {"undefined", "(a or b) is none", "not a and b is none", IsSubjectAmbiguous},
    {"undefined", "(a|default(b)) is none", "(a is none) if a is defined else b is none", IsSubjectAmbiguous},
    {"undefined", "a is none", "native(a is none) and a is defined", MayBeUndefined},
    {"undefined", "a == none", "a is none", MayBeUndefined},
    {"undefined", "a != none", "a is not none", MayBeUndefined},
    {"undefined", "a is iterable", "native(a is iterable) or a is not defined", MayBeUndefined},
    {"undefined", "a.get(b)", "a.get(b, none)"},
    {"undefined", "a|default(default_value='', boolean=false)", "a or default_value", [](M m) { return m["boolean"].Is(kConstant, "true"); }},
    {"undefined", "a|default(default_value='', boolean=false)", "a if a is defined else default_value",
     [](M m) { return m["boolean"].Is(kConstant, "false") && (IsMissing(m) || CanTellNone(m)); }},
    {"undefined", "byte_length(a)", "native(native(a|default(''))|length)", MayBeUndefined},

    // An empty mapping is true, `and` gives a boolean, and OpenVINO GenAI finds no false item.
    {"truth", "condition(a)", "native(a and a != {})", [](M m) { return m.MayBe("a", kMapping); }},
    {"truth", "a and b", "b if a else a", [](M m) { return m.MayBe("a", ~kBool) || m.MayBe("b", ~kBool); }},
    {"truth", "a or b", "a if a else b", [](M m) { return m.MayBe("a", kMapping); }},
    {"truth", "a is true", "a is boolean and a == true"},
    {"truth", "a is false", "a is boolean and a == false"},
    {"truth", "a in b", "b|select('equalto', a)|list|length > 0",
     [](M m) { return (m["b"].kind == kList || m["b"].kind == kTuple) && std::ranges::any_of(m["b"].operands, IsFalsyLiteral); }},

    // Python spells none, floats and escapes otherwise.
    {"printing", "a|string", "'None' if a is none else npuc_text(a)", [](M m) { return m.MayBe("a", kFloat | kRecords) && CanTellNone(m); }},
    {"printing", "a|string", "npuc_text(a)", [](M m) { return m.MayBe("a", kFloat | kMapping | kRecord | kRecords); }},
    {"printing", "a|string", "a ~ ''", MayBeUndefined},
    {"printing", "concatenated(a)", "a|string", [](M m) { return m.MayBe("a", kFloat | kMapping | kRecord | kRecords); }},
    {"printing", "concatenated(a)", "native(a|default(''))", MayBeUndefined},
    {"printing", "printed(a)", "a|string", [](M m) { return m.MayBe("a", kRecord | kRecords) && !MayBeString(m); }},
    {"printing", "printed(a)", "'None' if a is none else a", IsNeverUndefined},
    // OpenVINO GenAI gives a message that has no content a null one, which must not print as None.
    {"printing", "printed(a)", "'None' if native(a is defined) and native(a is none) else a", [](M m) { return m.MayBe("a", kNone) && !m.MayBe("a", kFloat); }},
    {"printing", "printed(a)", "npuc_text(a)", [](M m) { return m.MayBe("a", kMapping) && (m["a"].kind != kName || m.types.IsAssigned(m["a"].text)); }},
    {"printing", "a|trim", "native(a|string|trim)", MayNeedPrinting},
    {"printing", "a|lower", "native(a|string|lower)", MayNeedPrinting},
    {"printing", "a|e", "a|escape"},
    {"printing", "a|escape", "native(a|string|escape).split('&apos;')|join('&#39;')|safe", [](M m) { return !m.MayBe("a", kMarkup); }},
    {"printing", "a + b", "native(a + b|escape)", [](M m) { return m.IsOnly("a", kMarkup) && !m.MayBe("b", kMarkup); }},
    {"printing", "a + b", "native(a|escape + b)", [](M m) { return m.IsOnly("b", kMarkup) && !m.MayBe("a", kMarkup); }},
    {"tojson", "a|tojson(ensure_ascii=false)", "native(a|tojson)", [](M m) { return IsMissing(m) && m["ensure_ascii"].Is(kConstant, "false"); }},
    {"tojson", "a|tojson(ensure_ascii=false, indent=none, separators=none, sort_keys=false)", "npuc_json(a, indent, separators, sort_keys)",
     [](M m) { return IsMissing(m) && m["ensure_ascii"].Is(kConstant, "false"); }},

    // A string is bytes, and an index or a bound beyond the end is an error.
    {"", "a|count", "a|length"},
    {"", "a|length > 0", "byte_length(a) > 0"},
    {"", "a|length == 0", "byte_length(a) == 0"},
    {"", "a|length != 0", "byte_length(a) != 0"},
    {"", "condition(a|length)", "byte_length(a)"},
    {"index", "a|length", "npuc_length(a)|int", MayBeString},
    {"", "a|length", "byte_length(a)"},
    {"", "byte_length(a)", "native(a|length)"},
    {"index", "a[b]", "native(npuc_item(a, b) or npuc_result.value)", [](M m) { return m.IsOnly("b", kInt) && MayBeString(m); }},
    {"index", "a[b]", "native(a[b]) if a|length > b else npuc_undefined", [](M m) { return MayBeBeyondList(m) && m["b"].AsInteger() >= 0; }},
    {"index", "a[b]", "native(a[b]) if a|length + b >= 0 else npuc_undefined", [](M m) { return MayBeBeyondList(m) && m["b"].AsInteger().has_value(); }},
    {"index", "a[b]", "native(a[b]) if a|length > b and a|length + b >= 0 else npuc_undefined", MayBeBeyondList},
    {"index", "a[b:c]", "native(npuc_slice(a, b, c) or npuc_result.value)", NeedsSliceHelper},

    // The runtimes divide as C does.
    {"division", "a / b", "native(a * 1.0 / b)"},
    {"division", "a % b", "native((native(a % b) + b) % b)", MayBeNegative},
    {"division", "a // b", "native((a - a % b) // b)", MayBeNegative},

    {"missing test", "a is sequence", "a is iterable"},
    {"missing test", "a is odd", "a % 2 == 1"},
    {"missing test", "a is even", "a % 2 == 0"},
    {"missing test", "a is divisibleby(b)", "a % b == 0"},
    {"missing test", "a is in(b)", "a in b"},
    {"missing test", "a is equalto(b)", "a == b"},
    {"missing test", "a is eq(b)", "a == b"},
    {"missing test", "a is ne(b)", "a != b"},
    {"missing test", "a is lt(b)", "a < b"},
    {"missing test", "a is le(b)", "a <= b"},
    {"missing test", "a is gt(b)", "a > b"},
    {"missing test", "a is ge(b)", "a >= b"},
    {"missing test", "a is sameas(b)", "a is boolean == (b is boolean) and a == b", [](M m) { return m["b"].kind == kConstant; }},

    {"missing method", "a.replace(b, c)", "a.split(b)|join(c)", [](M m) { return !m["b"].Is(kString, ""); }},
    {"missing method", "a.replace(b, c, d)", "a.split(b, d)|join(c)"},
    {"missing method", "a.split()", "a.replace('\\n', ' ').replace('\\r', ' ').replace('\\t', ' ').split(' ')|reject('equalto', '')|list"},
    {"missing method", "a.split(sep=none, maxsplit=-1)", "native(npuc_split(a, sep, maxsplit, false) or npuc_result.value)",
     [](M m) { return IsMissing(m) && !m.MayBe("sep", kNone); }},
    {"missing method", "a.rsplit(sep=none, maxsplit=-1)", "native(npuc_split(a, sep, maxsplit, true) or npuc_result.value)",
     [](M m) { return !m.MayBe("sep", kNone); }},
    {"missing method", "a.splitlines()", "a.replace('\\r\\n', '\\n').removesuffix('\\n').split('\\n') if a else []"},
    {"missing method", "a.partition(b)", "[a.split(b)[0], b if b in a else '', a.split(b)[1:]|join(b)]"},
    {"missing method", "a.rpartition(b)", "[a.split(b)[:-1]|join(b), b if b in a else '', a.split(b)[-1]]"},
    {"missing method", "a.removeprefix(b)", "a.split(b)[1:]|join(b) if b and a.startswith(b) else a"},
    {"missing method", "a.removesuffix(b)", "native(a[:native(a|length) - native(b|length)]) if a.endswith(b) else a"},
    {"missing method", "a.find(b)", "a.split(b)[0]|length if b in a else -1"},
    {"missing method", "a.rfind(b)", "a.split(b)[:-1]|join(b)|length if b in a else -1"},
    {"missing method", "a.count(b)", "a.split(b)|length - 1 if a is string else a|select('equalto', b)|list|length"},
    {"missing method", "a.startswith(b)", "npuc_has_affix(a, b, true) != ''", [](M m) { return m.IsOnly("b", kLists); }},
    {"missing method", "a.endswith(b)", "npuc_has_affix(a, b, false) != ''", [](M m) { return m.IsOnly("b", kLists); }},
    {"missing method", "a.join(b)", "b|list|join(a)"},
    {"missing method", "a.lower()", "native(a|lower)"},
    {"missing method", "a.upper()", "a|upper"},
    {"missing method", "a.title()", "npuc_title(a)"},
    {"missing method", "a.cycle(b, c)", "c if a.index0 % 2 else b"},
    {"missing method", "a.capitalize()", "a|capitalize"},
    {"missing method", "a.keys()", "a|items|map(attribute=0)|list"},
    {"missing method", "a.values()", "a|items|map(attribute=1)|list"},

    {"missing filter", "a|d(default_value='', boolean=false)", "a|default(default_value, boolean)"},
    {"missing filter", "a|replace(b, c)", "(a|string).replace(b, c)"},
    {"missing filter", "a|replace(b, c, d)", "(a|string).replace(b, c, d)"},
    {"missing filter", "a|trim(b)", "(a|string).strip(b)"},
    {"missing filter", "a|upper", "npuc_upper(a)"},
    {"missing filter", "a|map('upper')", "native(a|map('upper' if npuc_is_python else 'npuc_upper'))"},
    {"missing filter", "a|capitalize", "npuc_capitalize(a)"},
    {"missing filter", "a|title", "native(a|title) if npuc_is_python else native(a.title())"},
    {"missing filter", "a|indent(width=4, first=false, blank=false)", "npuc_indent(a, width, first, blank)"},
    {"missing filter", "a|abs", "a if a >= 0 else -a"},
    {"missing filter", "a|first", "a[0] if a is string else native((a|list)[0]) if a|list else npuc_undefined"},
    {"missing filter", "a|last", "a[-1] if a is string else native(a|list|last)", [](M m) { return m.MayBe("a", kStr | kMapping | kRecord); }},
    {"missing filter", "a|reverse", "a[::-1] if a is string else (a|list)[::-1]", [](M m) { return !m.IsOnly("a", kStr); }},
    {"missing filter", "a|list", "a.keys() if a is mapping else native(native(a|default([]))|list)", [](M m) { return m.MayBe("a", kMapping | kRecord | kUndefined); }},
    {"missing filter", "a|join(d='', attribute=none)", "a|list|join(d)", [](M m) { return m["attribute"].Is(kConstant, "none") && (IsMissing(m) || m.IsOnly("a", kMapping | kRecord)); }},
    {"missing filter", "a|join(d='', attribute=none)", "a|map(attribute=attribute)|join(d)", IsMissing},
    {"missing filter", "a|map(attribute=none)", "native(npuc_map(a, attribute) or npuc_result.value)", [](M m) { return IsMissing(m) && m.whole.operands.back().kind == kKeyword; }},
    {"missing filter", "a|select(test=none, b=none)", "native(npuc_select(a, none, test, b, true) or npuc_result.value)", HasKnownTest},
    {"missing filter", "a|reject(test=none, b=none)", "native(npuc_select(a, none, test, b, false) or npuc_result.value)", HasKnownTest},
    {"missing filter", "a|selectattr(path, test=none, b=none)", "native(npuc_select(a, path, test, b, true) or npuc_result.value)", HasKnownTest},
    {"missing filter", "a|rejectattr(path, test=none, b=none)", "native(npuc_select(a, path, test, b, false) or npuc_result.value)", HasKnownTest},
    {"missing filter", "a|sort(reverse=false, case_sensitive=false, attribute=none)", "native(npuc_sort(a, reverse, case_sensitive, attribute) or npuc_result.value)"},
    {"missing filter", "a|dictsort(case_sensitive=false)", "a|items|sort(false, case_sensitive, 0)"},
    {"missing filter", "a|min", "a|sort|first"},
    {"missing filter", "a|max", "a|sort(true)|first"},
};
// clang-format on

}  // namespace

std::span<const Rule> Rules() { return kRules; }

}  // namespace npuc::jinja
