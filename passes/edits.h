// Small edits for the passes that change nodes in place.
#pragma once

#include "ir/builder.h"
#include "passes/pass.h"

namespace npuc {

// Converts `value` with a Cast or a CastAvx of the compiler's own, placed before `position`.
Value* InsertCast(OpName op, Value& value, DType dtype, Node* position, const PassContext& context);

// A constant whose name is unique, and still ends in what the runtime knows it by.
Value* AddConstantEndingIn(std::string_view suffix, const std::string& stem, Tensor tensor,
                           Graph& graph);

// For nodes that stand in for `node`, right behind it and named after it.
GraphBuilder BuilderBehind(const Node& node, const PassContext& context);

// `fresh` takes over the readers and the name of `old`, and what only `old` needed is erased.
void ReplaceAndSweep(Value& old, Value& fresh);

// The one node that reads the value's elements, or null. Reading its shape does not count.
Node* SoleReader(const Value& value);
bool ReadsOnlyShape(const Node& node);

// The node that gives `value`, if it is one of these operators of the default domain.
Node* ProducerOf(const Value* value, std::initializer_list<std::string_view> types);

// Erases the node if nothing reads it, and says so.
bool EraseIfUnused(Node& node);

}  // namespace npuc
