#pragma once

#include <span>
#include <string>
#include <vector>

namespace npuc {

// Regular expressions that match just these names. Names that differ only in their first number
// share one, such as ^layers\.(0|29)\.down$.
std::vector<std::string> PatternsFor(std::span<const std::string> names);

}  // namespace npuc
