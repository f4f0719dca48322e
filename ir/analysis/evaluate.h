// A plain interpreter for the standard operators that shapes, masks and tables are made of.
#pragma once

#include "ir/analysis/dense.h"
#include "ir/graph.h"

namespace npuc {

// A request to compute a single output of a node.
struct Evaluation {
  const Node& node;
  // Null for an omitted input.
  std::vector<const Dense*> inputs;
  // The result's type, from shape inference.
  DType dtype;
  Ints dims;
  // For a Split: where the result starts on the axis.
  int64_t offset = 0;

  const Dense* input(size_t slot) const { return slot < inputs.size() ? inputs[slot] : nullptr; }
  // An input that older opsets have as an attribute. Empty if there is neither.
  Ints integers(size_t slot, std::string_view attribute) const;
  // The attribute "axis", counted from the front of input 0. Negative if it is out of range.
  int axis(int64_t fallback) const;
};

// A result's elements, or nullopt if the result is undefined, as for an index out of range.
using Elements = std::optional<std::vector<double>>;
using Kernel = Elements (*)(const Evaluation&);

// Each lookup returns null for an operator outside its group.
Kernel FindArithmeticKernel(const Node& node);
// Operators that only move the elements of their data about.
Kernel FindMovementKernel(const Node& node);

bool CanEvaluate(const Node& node);
std::optional<Dense> Evaluate(const Evaluation& evaluation);

// `axis` counted from the front, or -1 if it is out of range for `rank`.
int NormalizedAxis(int64_t axis, int rank);

}  // namespace npuc
