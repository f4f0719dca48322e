#pragma once

#include "ir/graph.h"

namespace npuc::ryzenai {

// Compares the attributes that a short run cannot test, such as epsilon or a long window, between a
// fused operator and the part of the source that it stands for.
// Also compares the gains and the rotary tables. The bundle's tables may end after `rotary_rows`.
Status CheckAttributes(const Node& fused, const Graph& source_part, int64_t rotary_rows);

}  // namespace npuc::ryzenai
