#pragma once

#include "targets/ryzenai/bundle.h"

namespace npuc::ryzenai {

// Compares every expert in a fused operator's tiles with the expert of `source`, a stock QMoE. A
// run reaches only the experts that its tokens pick.
Status CheckExperts(const Bundle& bundle, const Node& fused, const Node& source);

}  // namespace npuc::ryzenai
