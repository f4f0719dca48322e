// Copies of an operator that compute a part of its result, from slices of its constants.

#pragma once

#include <optional>

#include "ir/graph.h"

namespace npuc {

// The names in a model that SliceOperator() makes.
inline constexpr char kSliceInput[] = "npuc.input";
inline constexpr char kSliceOutput[] = "npuc.output";

// How an operator can be sliced: a matmul by the columns of its result, a lookup by the rows of its
// table.
struct Slicing {
  bool is_lookup;
  // The operand that is not sliced, and need not be constant.
  Value* input;
  // The number of columns, or of rows.
  int64_t parts;
  // The weights in each of them.
  int64_t part_size;
  // Whether the weights of a part lie apart, so that wide slices are much cheaper to read.
  bool is_strided = false;
};

std::optional<Slicing> SlicingOf(const Node& node);

// A model of the node for the parts from `first` on, which takes a matrix of rows or a vector of
// indices. Nothing if some operand cannot be sliced there.
std::optional<Model> SliceOperator(const Model& model, const Node& node, int64_t first,
                                   int64_t count);

}  // namespace npuc
