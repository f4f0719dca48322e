// An attribute that spells out its default means the same as no attribute.
#pragma once

#include "ir/graph.h"

namespace npuc {

// The value that holds if the node lacks the attribute. Nullopt if that is not known, or is no
// number or string.
std::optional<Attribute::Content> DefaultOf(const Node& node, std::string_view name, int64_t opset);

// Whether two values are equal. Tensors and graphs never are.
bool IsSameScalarOrList(const Attribute::Content& a, const Attribute::Content& b);

// Removes the attributes that the operator's view does not know, if their values turn them off.
void DropSpelledOutDefaults(Node& node);

// The first attribute that the operator's view does not know, and that code which reads the node
// through the view would therefore ignore. Null if there is none, or no view.
const Attribute* FindUnknownAttribute(const Node& node);

}  // namespace npuc
