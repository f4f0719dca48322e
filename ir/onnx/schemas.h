// The onnx library's schemas and inference for the standard operators.
#pragma once

#include "ir/graph.h"

namespace npuc {

// The newest version of the default domain that has schemas.
int64_t NewestKnownOpset();

// The default of a standard operator's attribute, if that is a number or a string.
std::optional<Attribute::Content> StandardDefault(const Node& node, std::string_view name,
                                                  int64_t opset);

// Checks a node with no bodies against its schema, and gives its outputs' types as far as they
// follow. An operator with no schema gives none.
StatusOr<std::vector<Type>> InferStandardTypes(const Node& node, int64_t opset);

}  // namespace npuc
