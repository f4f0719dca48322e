// The constant tables that a graph looks rows up in.
#pragma once

#include "ir/graph.h"

namespace npuc {

// The table of floats, if the node is a Gather of the input tokens' rows.
std::optional<Tensor> TokenTableOf(const Node& node);

// The looked-up rows, in the type that the model computes in.
Value& RowsOf(const Node& lookup);

// Whether the columns of the K x N `head` are the table's rows. A file may store tied weights
// twice, which is found only if `may_read`.
bool AreTied(const Tensor& table, const Tensor& head, bool may_read);

// A table that shares the head's weights reads them through a Reshape. `value` may be null.
std::optional<Tensor> DataThroughReshape(const Value* value);

// The floats that a GatherBlockQuantized looks up, if its table has 4-bit elements, or has its
// bytes laid out as in MatMulNBits.
std::optional<Tensor> DequantizedTable(const Node& lookup);

}  // namespace npuc
