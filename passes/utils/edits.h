// Small edits for the passes that change nodes in place.
#pragma once

#include "ir/builder.h"
#include "passes/core/pass.h"

namespace npuc {

// Converts `value` with a new node of the cast operator `op`, placed before `position`.
Value* InsertCast(OpName op, Value& value, DType dtype, Node* position, const PassContext& context);

// A builder for the nodes that replace `node`. They are inserted right after it, and named after
// it.
GraphBuilder BuilderAfter(const Node& node, const PassContext& context);

// `fresh` takes over the readers and the name of `old`. Nodes that only `old` needed are erased.
void ReplaceAndSweep(Value& old, Value& fresh);

// Gives the node other data in a constant operand. The constant keeps its name unless it is shared.
void SetConstantInput(Node& node, int slot, const Tensor& data);

// The only node that reads the value's elements, or null. Reading the shape does not count.
Node* SoleReader(const Value& value);
bool ReadsOnlyShape(const Node& node);

// The producer of `value` if it is in the default domain and has any of the operator `types`, or
// else null.
Node* ProducerOf(const Value* value, std::initializer_list<std::string_view> types);

// Erases the node if nothing reads it, and says so.
bool EraseIfUnused(Node& node);

}  // namespace npuc
