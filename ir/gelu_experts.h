// ONNX Runtime's mixtures of experts gate with Gelu ("geglu") only on CUDA. These are the two ways
// to run such a MoE or QMoE elsewhere.
#pragma once

#include "ir/graph.h"

namespace npuc {

inline constexpr std::string_view kGeglu = "geglu";

bool HasGeluExperts(const Graph& graph);

// Gates with x * sigmoid(1.702 x), which is SwiGLU and within 0.021 of Gelu.
void ApproximateGeluExperts(Graph& graph);

// Writes each such node exactly, as a Scan over the experts that any token chooses.
void ExpandGeluExperts(Model& model);

// The weights of all the experts of such a Scan. 0 for any other Scan.
int64_t WeightsOfScannedExperts(const Node& scan);

}  // namespace npuc
