#include "ir/ops/checks.h"

namespace npuc::op {

Status RequireOperands(const Node& node, const OpInfo& info, std::initializer_list<int> slots) {
  for (const int slot : slots) {
    if (!node.input(slot)) return BadInput("input ", slot, " (", info.inputs[slot], ") is missing");
  }
  return node.output() ? OkStatus() : BadInput("output 0 is missing");
}

Status RequirePositive(const Node& node, std::initializer_list<std::string_view> attributes) {
  constexpr int64_t kLargest = int64_t{1} << 24;
  for (const std::string_view name : attributes) {
    const int64_t value = node.attributes.Int(name);
    if (value <= 0 || value > kLargest) {
      return BadInput("attribute ", name, " must be an integer from 1 to ", kLargest,
                      node.attributes.Get<int64_t>(name) ? StrCat(", but is ", value) : "");
    }
  }
  return OkStatus();
}

Status RequireElements(const Value* value, int64_t count, std::string_view reason) {
  const auto data = value ? value->constant() : std::nullopt;
  if (!data || data->element_count() == count) return OkStatus();
  return BadInput("'", value->name(), "' is ", ToString(value->type), ", but needs ", count,
                  " elements for ", reason);
}

Status RequireSameDType(const Value& a, const Value* b) {
  const auto known = [](const Value& value) { return value.type.dtype != DType::kUnknown; };
  if (!b || !known(a) || !known(*b) || a.type.dtype == b->type.dtype) return OkStatus();
  return BadInput("'", a.name(), "' is ", Name(a.type.dtype), ", but '", b->name(), "' is ",
                  Name(b->type.dtype));
}

ResultTypes LikeInput(const Node& node) {
  if (!node.input(0) || !node.output()) return BadInput("it needs an input and an output");
  return std::vector{node.input(0)->type};
}

}  // namespace npuc::op
