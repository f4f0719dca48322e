// The rules of shape arithmetic, for sizes that are polynomials rather than numbers.
#pragma once

#include "ir/analysis/evaluate.h"
#include "ir/analysis/polynomial.h"

namespace npuc {

// The size of a dimension, or nullopt if it is unknown.
using Size = std::optional<Polynomial>;
using Sizes = std::vector<Size>;

// Longer tensors of integers are no shapes.
inline constexpr int64_t kMostSizes = 16;

struct SymbolicOperand {
  std::optional<Sizes> shape;
  // Only for a short vector or a scalar of integers or booleans.
  std::optional<Sizes> elements;
};

// The facts about each input of the node. An omitted input has none.
using SymbolicOperands = std::span<const SymbolicOperand>;

bool HasSymbolicRules(const Node& node);

// The result's shape, for the operators where ONNX's own inference needs numbers to find it.
std::optional<Sizes> SymbolicShape(const Node& node, SymbolicOperands operands);

// The elements of a result that has `dims`.
std::optional<Sizes> SymbolicElements(const Node& node, SymbolicOperands operands,
                                      const Ints& dims);

// Nothing unless every size is a number.
std::optional<Ints> ConstantsOf(const Sizes& sizes);

}  // namespace npuc
