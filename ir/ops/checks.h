// The pieces that the operators' checks share. A faulty node is bad input.
#pragma once

#include "ir/op_info.h"

namespace npuc::op {

// The inputs in `slots` and the first output are present.
Status RequireOperands(const Node& node, const OpInfo& info, std::initializer_list<int> slots);

// Each attribute is an integer from 1 to 2^24.
Status RequirePositive(const Node& node, std::initializer_list<std::string_view> attributes);

// Requires that `value`, if it is a constant, has `count` elements. `reason` names the sizes from
// which `count` follows.
Status RequireElements(const Value* value, int64_t count, std::string_view reason);

// Holds if `b` is absent, or if either element type is unknown.
Status RequireSameDType(const Value& a, const Value* b);

// The rule of an operator whose result has the type of its first input.
ResultTypes LikeInput(const Node& node);

}  // namespace npuc::op
