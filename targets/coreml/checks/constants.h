#pragma once

#include "targets/coreml/packages.h"
#include "validate/prompt.h"

namespace npuc::coreml {

// The linear operators that hold one matmul of the source, each a tile of its matrix.
struct Linears {
  const Manifest::FusedNode* first;
  std::vector<const Node*> nodes;
};

StatusOr<std::vector<Linears>> FindLinears(const Packages& packages, const Manifest& manifest);

// The check "constants": the packages hold every weight, gain, table row and setting of `exact`,
// the source's decoder graph, which must have the products that `matrices` name.
CheckResult CheckConstants(const Packages& packages, std::span<const Linears> matrices,
                           const Model& exact, const Manifest::Options& built,
                           const CompareOptions& options);

}  // namespace npuc::coreml
