// The time that Qualcomm's compiler expects a layer to take. It gives that for no laptop's chip,
// but for the automotive chips that have the same NPU.
#pragma once

#include <set>

#include "targets/qnn/layout.h"

namespace npuc::qnn {

struct LayerNodes {
  int index;
  int part = 0;
  std::set<std::string> names = {};
};

// A line for the user, with the estimate for a layer of the bundle in `folder`, or with why there
// is none.
std::string DescribeEstimate(const fs::path& library, const fs::path& folder, const Layout& layout,
                             std::span<const Stage> stages, const LayerNodes& layer);

}  // namespace npuc::qnn
