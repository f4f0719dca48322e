#pragma once

#include <optional>
#include <string>

#include "ir/graph.h"

namespace npuc {

// Inference reads shapes, axes and the like, never weights.
inline constexpr int64_t kLongestOperandRead = 64;

// The bytes of `value`, if it is a constant short enough for inference to read.
std::optional<std::string> OperandBytes(const Value& value);

// All that type inference reads of a node, as a key that is valid within this process. Names are
// not part of it, so the nodes of one layer have the signatures of those of the next. A node with
// a body, with an attribute that the IR only carries along, or with very long lists has none.
std::optional<std::string> SignatureOf(const Node& node, int64_t opset);

}  // namespace npuc
