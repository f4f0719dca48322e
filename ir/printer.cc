#include "ir/printer.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>

#include <algorithm>

namespace npuc {
namespace {

using absl::StrAppend;

template <typename Range, typename Format>
std::string Join(const Range& range, Format format) {
  return absl::StrJoin(range, ", ", [&](std::string* out, const auto& x) { *out += format(x); });
}

std::string Reference(const Value* value) { return value ? StrCat("%", value->name()) : "_"; }

std::string Definition(const Value* value) {
  return value ? StrCat(Reference(value), ": ", ToString(value->type)) : "_";
}

// A few numbers say more than their recipe does.
std::string Data(const Tensor& tensor) {
  if (tensor.element_count() <= 8) {
    if (const auto ints = tensor.SmallInts()) return ToString(*ints);
    if (const auto floats = tensor.SmallFloats()) {
      return StrCat("[", absl::StrJoin(*floats, ","), "]");
    }
  }
  return tensor.byte_size() == 0 ? "[]" : tensor.recipe().Describe();
}

struct ContentPrinter {
  std::string operator()(std::monostate /*opaque*/) const { return "<opaque>"; }
  std::string operator()(int64_t value) const { return StrCat(value); }
  std::string operator()(float value) const { return StrCat(value); }
  std::string operator()(const Graph* /*body*/) const { return "<body>"; }
  std::string operator()(const std::string& text) const {
    return StrCat("\"", absl::CEscape(text), "\"");
  }
  std::string operator()(const Tensor& tensor) const {
    return StrCat(ToString(tensor.type()), " ", Data(tensor));
  }
  template <typename T>
  std::string operator()(const std::vector<T>& list) const {
    return StrCat("[", Join(list, *this), "]");
  }
};

void PrintGraph(const Graph& graph, const std::string& indent, std::string& out);

void PrintNode(const Node& node, const std::string& indent, std::string& out) {
  StrAppend(&out, indent, Join(node.outputs(), Definition), " = ", node.domain,
            node.domain.empty() ? "" : ".", node.op_type, "(", Join(node.inputs(), Reference), ")");
  std::vector<std::string> attributes;
  for (const Attribute& attribute : node.attributes) {
    attributes.push_back(StrCat(attribute.name, "=", Print(attribute.content)));
  }
  std::ranges::sort(attributes);
  if (!attributes.empty()) StrAppend(&out, " {", absl::StrJoin(attributes, ", "), "}");
  StrAppend(&out, node.name.empty() ? "" : "  // ", node.name, "\n");
  for (const auto& body : node.bodies()) {
    StrAppend(&out, indent, "{\n");
    PrintGraph(*body, indent + "  ", out);
    StrAppend(&out, indent, "}\n");
  }
}

void PrintGraph(const Graph& graph, const std::string& indent, std::string& out) {
  for (const Value* input : graph.inputs()) {
    StrAppend(&out, indent, "input ", Definition(input), "\n");
  }
  for (const Value* value : graph.initializers()) {
    StrAppend(&out, indent, "const ", Definition(value), " = ", Data(*value->initializer()), "\n");
  }
  for (const Node* node : graph.nodes()) PrintNode(*node, indent, out);
  StrAppend(&out, indent, "return ", Join(graph.outputs(), Reference), "\n");
}

}  // namespace

std::string Print(const Graph& graph) {
  std::string out;
  PrintGraph(graph, "", out);
  return out;
}

std::string Print(const Attribute::Content& content) {
  return std::visit(ContentPrinter{}, content);
}

}  // namespace npuc
