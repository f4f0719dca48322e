// Small edits for the passes that change nodes in place.
#pragma once

#include "passes/pass.h"

namespace npuc {

// Converts `value` with a Cast or a CastAvx of the compiler's own, placed before `position`.
Value* InsertCast(OpName op, Value& value, DType dtype, Node* position, const PassContext& context);

// A constant whose name is unique, and still ends in what the runtime knows it by.
Value* AddConstantEndingIn(std::string_view suffix, const std::string& stem, Tensor tensor,
                           Graph& graph);

// Erases the node if nothing reads it, and says so.
bool EraseIfUnused(Node& node);

}  // namespace npuc
