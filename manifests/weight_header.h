#pragma once

#include "partitioner/weight_plan.h"

namespace npuc {

// The bytes of NAME.pb.bin, as weight_header.proto describes them.
std::string SerializeWeightHeader(const Graph& graph, const WeightPlan& plan);

}  // namespace npuc
