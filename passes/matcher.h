#pragma once

#include "passes/pattern.h"

namespace npuc {

struct Found {
  Bindings bindings;
  // Empty for a true match.
  std::string fault;
};

// Matches the pattern's structure backwards from `root`. Failing that, it looks for a near miss: a
// match with one fault, which is a foreign node on an edge, or one node of another operator.
std::optional<Found> FindMatch(const Pattern& pattern, Node& root);

}  // namespace npuc
